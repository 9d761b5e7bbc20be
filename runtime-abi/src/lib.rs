//! libomp and libomptarget as data.
