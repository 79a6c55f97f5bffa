from c_fixtures import c_driver, need, prefix

__all__ = ["c_driver", "need", "prefix"]
