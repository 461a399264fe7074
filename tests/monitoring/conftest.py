from tests.support.broker import broker, heard

__all__ = ["broker", "heard"]
