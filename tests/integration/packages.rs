//! forkcc as installed from its packages and from git. `make test-packages` runs these.
