//! Random CLIF must do the same with the optimiser as without. `CLIF_SEEDS=100..600` tries others.

use std::env;

use forklift_optimise::Hints;
use forklift_optimise::{Pass, Passes};

use crate::program::{Program, apart, at_the_end};
use crate::{Result, generator};

#[test]
fn traps_and_integer_addresses_keep_their_meaning() -> Result {
    let seeds = env::var("CLIF_SEEDS").unwrap_or_else(|_| "0..150".to_owned());
    let (first, end) = seeds.split_once("..").ok_or("CLIF_SEEDS is FIRST..END")?;
    let (mut vectorised, mut predicated) = (0, 0);
    for seed in first.parse::<u64>()?..end.parse()? {
        let function = generator::function(seed);
        let functions = vec![(function.clone(), Hints::default())];
        let inputs = apart(&[4, 2000]).step_by(3).chain(at_the_end());
        let compiled = (Program { functions }.check(Passes::default(), inputs))
            .map_err(|error| format!("seed {seed} {error}\nwhich was\n{function}"));
        let compiled = compiled.unwrap_or_else(|report| panic!("{report}"));
        vectorised += u32::from(!compiled.applied(Pass::Vectorise).is_empty());
        predicated += u32::from(!compiled.applied(Pass::BoundsChecks).is_empty());
    }
    assert!(
        vectorised > 10 && predicated > 10,
        "{vectorised} and {predicated}"
    );
    Ok(())
}
