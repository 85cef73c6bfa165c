from . import forest as forest
from . import map as map
from . import network as network
from . import pairs as pairs
from . import runtime as runtime
from . import similarity as similarity
