# Clients of the vendor's platform include this file. Its functions build the platform itself, so none is here.
