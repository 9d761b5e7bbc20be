//! What debuggers, profilers and unwinders see.
