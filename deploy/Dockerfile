# Build from the repository's root: docker build --file deploy/Dockerfile --tag jumpback:0.1.0 .
FROM python:3.11-slim-bookworm AS build
WORKDIR /src
RUN pip install --no-cache-dir uv==0.14.0 && uv venv /opt/jumpback
ENV VIRTUAL_ENV=/opt/jumpback UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1 UV_TORCH_BACKEND=cpu

# Dependencies get a layer of their own, which a change to the code leaves alone.
COPY pyproject.toml constraints.txt ./
RUN uv pip install --constraint constraints.txt --requirements pyproject.toml
COPY README.md hatch_build.py ./
COPY stream stream
COPY model model
RUN uv pip install --no-deps .

FROM python:3.11-slim-bookworm
RUN useradd --uid 10001 --no-create-home --home-dir /tmp jumpback
COPY --from=build /opt/jumpback /opt/jumpback
ENV PATH=/opt/jumpback/bin:$PATH
USER 10001
ENTRYPOINT ["jumpback"]
CMD ["--help"]
