from tests.vendors.standins.fixtures import box, connect  # noqa: F401
