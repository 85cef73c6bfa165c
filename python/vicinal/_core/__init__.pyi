from . import forest as forest
from . import runtime as runtime
from . import similarity as similarity
