"""What mlac raises."""


class Error(RuntimeError):
    """The base of the others. Itself, a failure of a driver, a kernel or the system."""


class ArgumentError(Error, ValueError):
    """An operand has the wrong type, shape, layout or device."""


class BundleError(Error):
    """A bundle is truncated, corrupt or of a newer format."""


class NotFoundError(Error):
    """There is no code for a function on a device, and none can or may be compiled."""


class CompileError(Error):
    """The compiler failed. The message holds its diagnostics."""
