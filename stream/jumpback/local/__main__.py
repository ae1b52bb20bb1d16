"""`make servers`: Apache Kafka and Redis on their default ports, until interrupted."""

import signal
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from jumpback.core.errors import JumpbackError
from jumpback.local.process import watch
from jumpback.local.servers import apache_kafka, missing_programs, redis_server


def serve(folder: Path) -> None:
    if missing := missing_programs():
        raise JumpbackError(f"install {', '.join(missing)} first")
    with redis_server(folder, 6379) as redis, apache_kafka(folder, 9092) as kafka:
        print(
            "Kafka is on 127.0.0.1:9092 and Redis on 127.0.0.1:6379. Ctrl-C stops them and drops their data.",
            flush=True,
        )
        watch([kafka, redis])


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt), TemporaryDirectory(prefix="jumpback-") as scratch:
            serve(Path(scratch))
    except JumpbackError as error:
        sys.exit(f"Error: {error}")
