//! Laying a kernel's teams and threads on a grid of work-groups.
//!
//! | The kernel has | Grid | Its serial code runs in |
//! |---|---|---|
//! | `teams` and `parallel` | A team is a work-group | Its first invocation, or all if repeatable |
//! | `teams` alone | A team is an invocation | That invocation |
//! | One `parallel` loop with no barrier, as OpenACC's gangs are | The team is the grid | All |
//! | Any other `parallel` | One work-group | Its first invocation, or all if repeatable |
//! | A lock, or neither construct | One invocation, which runs the teams in turn | That one |

use forklift_abi::vulkan::Grid;
use forklift_spirv::Start;

use super::survey::Survey;
use crate::offload::{Among, Hook};

#[derive(Clone, Copy)]
pub struct Plan {
    pub grid: Grid,
    pub start: Start,
    /// The size of work-group that suits it, or 0 for any.
    pub group_size: u32,
    /// Whether a team can have more than one thread.
    pub has_threads: bool,
    /// Whether a team must be a whole work-group, or else one thread.
    pub has_barriers: bool,
    /// Whether the program has a say in the size of teams, and in their number.
    pub sizes_teams: bool,
    pub sizes_league: bool,
}

impl Plan {
    pub fn new(survey: &Survey) -> Self {
        let is_exclusive = survey.has(Hook::Exclusive) || survey.uses_locks;
        let has_threads = survey.has(Hook::Fork) && !is_exclusive;
        let has_barriers = survey.has(Hook::Barrier);
        let is_repeatable = survey.is_serial_code_repeatable();
        // A program that asks may have sized an array for no more threads than a CPU has.
        let can_be_wide = is_repeatable && !has_barriers && !survey.asks_about_threads;
        let grid = match (survey.has(Hook::League), has_threads) {
            (false, true) if can_be_wide && survey.has(Hook::SharedLoop) => Grid::OneWideTeam,
            (false, _) => Grid::OneGroup,
            // Nothing makes one work-group wait for another.
            _ if is_exclusive || survey.has(Hook::Turns(Among::Teams)) => Grid::OneGroup,
            _ if survey.teams_may_share_locals() => Grid::OneGroup,
            (true, true) if survey.has(Hook::CombinedLoop) => Grid::GroupPerTeam,
            (true, false) if survey.has(Hook::DistributedLoop) => Grid::InvocationPerTeam,
            (true, _) => Grid::GroupPerIteration,
        };
        let counts = survey
            .thread_counts
            .iter()
            .copied()
            .filter(|&count| count > 1);
        let group_size = match (has_threads, has_barriers) {
            (false, _) => Some(1),
            (true, true) => counts.min(),
            (true, false) if survey.thread_counts.len() == survey.forks => counts.max(),
            (true, false) => None,
        };
        Self {
            grid,
            start: if has_threads && !is_repeatable {
                Start::Leader
            } else {
                Start::Everyone
            },
            group_size: group_size.unwrap_or(0),
            has_threads,
            has_barriers,
            sizes_teams: survey.sizes_teams,
            sizes_league: survey.sizes_league,
        }
    }
}
