from .core.errors import InvalidMessage as InvalidMessage
from .core.errors import JumpbackError as JumpbackError
from .core.events import Event as Event
from .core.recommendations import Recommendation as Recommendation
from .service.client import Client as Client
