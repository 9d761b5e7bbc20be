//! SQLite, Lua and zlib, against gcc.
