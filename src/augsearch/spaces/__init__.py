"""Search spaces: the choices that a controller makes, and the policy that they spell."""
