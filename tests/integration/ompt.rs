//! The events that an OMPT tool sees.
