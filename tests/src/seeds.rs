//! Which seeds a generator of programs is run with.

use std::ops::Range;

use anyhow::{Context, Result};

/// The `usual` few seeds, unless the environment's `variable` names others as `FIRST..END`.
pub fn seeds(variable: &str, usual: Range<u64>) -> Result<Range<u64>> {
    let Ok(text) = std::env::var(variable) else {
        return Ok(usual);
    };
    let (first, end) = text.split_once("..").context("seeds are FIRST..END")?;
    Ok(first.parse()?..end.parse()?)
}
