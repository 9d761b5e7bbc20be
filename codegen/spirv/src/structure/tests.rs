//! Structured code must visit the nodes that the graph does, whichever way each branch goes.

use std::ops::ControlFlow::{self, Break, Continue};

use super::{MAX_NESTING, Node, Statement, structure};

const STEPS: usize = 200;

enum Stop {
    LeftLoop,
    OutOfSteps,
}

struct Walk<'a> {
    is_tested: &'a [bool],
    choices: fastrand::Rng,
    pending: Option<Node>,
    visited: Vec<Node>,
}

impl Walk<'_> {
    fn run(&mut self, statements: &[Statement]) -> ControlFlow<Stop> {
        for statement in statements {
            match statement {
                Statement::Node(_, _) if self.visited.len() == STEPS => {
                    return Break(Stop::OutOfSteps);
                }
                Statement::Node(node, arms) => {
                    self.visited.push(*node);
                    if !arms.is_empty() {
                        let arm = self.choices.usize(..arms.len());
                        self.run(&arms[arm])?;
                    }
                }
                &Statement::Set(target) if self.is_tested[target] => self.pending = Some(target),
                Statement::Guard(targets, body) if targets.contains(&self.pending.unwrap()) => {
                    self.run(body)?;
                }
                Statement::Set(_) | Statement::Guard(..) => {}
                Statement::Dispatch(arms) => {
                    let arm = arms.iter().find(|arm| Some(arm.0) == self.pending);
                    self.run(&arm.unwrap().1)?;
                }
                Statement::Loop(body) => loop {
                    match self.run(body) {
                        Continue(()) => {}
                        Break(Stop::LeftLoop) => break,
                        stop => return stop,
                    }
                },
                Statement::Break => return Break(Stop::LeftLoop),
            }
        }
        Continue(())
    }
}

fn check(successors: &[Vec<Node>], seed: u64) {
    let structure = structure(successors);
    for seed in seed..seed + 8 {
        let mut choices = fastrand::Rng::with_seed(seed);
        let mut walk = Walk {
            is_tested: &structure.is_tested,
            choices: choices.clone(),
            pending: None,
            visited: Vec::new(),
        };
        let _ = walk.run(&structure.body);
        let next = |&node: &Node| {
            let targets = &successors[node];
            (!targets.is_empty()).then(|| targets[choices.usize(..targets.len())])
        };
        let expected: Vec<_> = std::iter::successors(Some(0), next).take(STEPS).collect();
        assert_eq!(walk.visited, expected, "{successors:?}");
    }
}

fn depth(statements: &[Statement]) -> usize {
    let of = |statement: &Statement| match statement {
        Statement::Node(_, arms) => arms.iter().map(|arm| 1 + depth(arm)).max(),
        Statement::Guard(_, body) | Statement::Loop(body) => Some(1 + depth(body)),
        _ => None,
    };
    statements.iter().filter_map(of).max().unwrap_or(0)
}

#[test]
fn random_graphs_keep_their_paths() {
    for seed in 0..1500 {
        let mut random = fastrand::Rng::with_seed(seed);
        let count = random.usize(2..if seed % 10 == 0 { 120 } else { 14 });
        let mut successors = vec![Vec::new(); count];
        for node in 1..count {
            successors[random.usize(node.saturating_sub(3)..node)].push(node);
        }
        for _ in 0..random.usize(..=count) {
            successors[random.usize(..count)].push(random.usize(1..count));
        }
        check(&successors, seed);
    }
}

#[test]
fn a_conditional_in_a_loop_needs_no_variable() {
    let successors = [
        vec![1],
        vec![2, 6],
        vec![3, 4],
        vec![5],
        vec![5],
        vec![1],
        vec![],
    ];
    assert!(!structure(&successors).is_tested.contains(&true));
}

#[test]
fn a_long_chain_of_early_exits_does_not_nest() {
    let mut successors: Vec<_> = (1..500).map(|next| vec![next, 500]).collect();
    successors.extend([vec![500], vec![]]);
    assert!(depth(&structure(&successors).body) <= MAX_NESTING + 2);
    check(&successors, 0);
}
