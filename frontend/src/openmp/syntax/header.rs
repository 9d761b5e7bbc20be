//! A directive's name and its list of clauses, checked against the table.

use super::{Argument, Clause, DataItem, Named};
use crate::ast::ExprId;
use crate::ast::directive::CancelKind;
use crate::diagnostic::{Diagnostic, nearest};
use crate::openmp::table::{alternatives, combined_name};
use crate::openmp::{ClauseName, DirectiveName};
use crate::parse::{PResult, Parser};
use crate::source::Loc;
use crate::symbol::Symbol;
use crate::token::TokenKind;

/// A directive as it was written.
#[derive(Debug)]
pub struct Header {
    pub loc: Loc,
    /// Outermost first; only one unless the directive is combined or composite.
    pub leaves: Vec<DirectiveName>,
    pub operand: Operand,
    pub clauses: Vec<Clause>,
    /// What the data-sharing clauses list.
    pub items: Vec<DataItem>,
}

/// What a directive has between its name and its clauses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    None,
    /// The name of a `critical` construct.
    Name(Symbol),
    /// The place of a depend object.
    Object(ExprId),
    Cancelled(CancelKind),
    /// The list of a `flush`, which flushes all variables anyway.
    List,
}

const CANCEL_KINDS: &[(&str, CancelKind)] = &[
    ("parallel", CancelKind::Parallel),
    ("for", CancelKind::For),
    ("sections", CancelKind::Sections),
    ("taskgroup", CancelKind::Taskgroup),
];

/// The result for the first clause of a header whose argument matches the pattern.
macro_rules! find_argument {
    ($header:expr, $pattern:pat => $result:expr) => {
        ($header.clauses.iter()).find_map(|clause| match clause.argument {
            $pattern => Some($result),
            _ => None,
        })
    };
}
pub(crate) use find_argument;

impl Header {
    pub fn name(&self) -> String {
        combined_name(&self.leaves)
    }

    /// Its name, and the kind of construct that it cancels.
    pub fn full_name(&self) -> String {
        match CANCEL_KINDS
            .iter()
            .find(|row| self.operand == Operand::Cancelled(row.1))
        {
            Some((kind, _)) => format!("{} {kind}", self.name()),
            None => self.name(),
        }
    }

    pub fn has_leaf(&self, leaf: DirectiveName) -> bool {
        self.leaves.contains(&leaf)
    }

    pub fn find(&self, name: ClauseName) -> Option<&Clause> {
        self.clauses.iter().find(|clause| clause.name == name)
    }

    pub fn has(&self, name: ClauseName) -> bool {
        self.find(name).is_some()
    }

    pub fn expr(&self, name: ClauseName) -> Option<ExprId> {
        match self.find(name)?.argument {
            Argument::Expr(expr) => Some(expr),
            _ => None,
        }
    }

    pub fn number(&self, name: ClauseName) -> Option<u64> {
        match self.find(name)?.argument {
            Argument::Number(number) => Some(number),
            _ => None,
        }
    }

    /// What all the clauses of this name list.
    pub fn variables(&self, name: ClauseName) -> Vec<Named> {
        let lists = self.clauses.iter().map(|clause| match &clause.argument {
            Argument::Variables(list) if clause.name == name => list.as_slice(),
            _ => &[],
        });
        lists.flatten().copied().collect()
    }

    /// The condition of the `if` clause that applies to a leaf.
    pub fn condition(&self, leaf: DirectiveName) -> Option<ExprId> {
        let conditions = self.clauses.iter().map(|clause| match clause.argument {
            Argument::If(only, condition) if only.unwrap_or(leaf) == leaf => Some(condition),
            _ => None,
        });
        conditions.flatten().next().filter(|_| self.has_leaf(leaf))
    }

    /// Removes the arguments that `select` accepts, for the one leaf that they belong to.
    pub fn take_arguments<T>(&mut self, select: fn(Argument) -> Result<T, Argument>) -> Vec<T> {
        let mut taken = Vec::new();
        for clause in &mut self.clauses {
            match select(std::mem::replace(&mut clause.argument, Argument::None)) {
                Ok(argument) => taken.push(argument),
                Err(other) => clause.argument = other,
            }
        }
        taken
    }
}

/// The most words in the name of one leaf, as in `begin declare variant`.
const LONGEST_NAME: usize = 3;

impl Parser<'_> {
    /// The next one, two and three words, each run joined by spaces. An underscore counts as one.
    fn phrases_ahead(&self) -> Vec<String> {
        let words: Vec<_> = (0..LONGEST_NAME)
            .map_while(|n| self.word_ahead(n))
            .collect();
        let phrase = |count| words[..count].join(" ").replace('_', " ");
        (1..=words.len()).map(phrase).collect()
    }

    /// Takes the longest name of a leaf that starts at the cursor.
    pub(in crate::openmp) fn eat_leaf_name(&mut self) -> Option<DirectiveName> {
        let phrases = self.phrases_ahead();
        let (last, name) = phrases
            .iter()
            .enumerate()
            .rev()
            .find_map(|(last, phrase)| {
                let row = DirectiveName::WORDS.iter().find(|row| row.0 == phrase)?;
                Some((last, row.1))
            })?;
        self.seek(self.position() + last + 1);
        Some(name)
    }

    pub(in crate::openmp) fn leaf_name(&mut self) -> PResult<DirectiveName> {
        if let Some(name) = self.eat_leaf_name() {
            return Ok(name);
        }
        let Some(word) = self.word_ahead(0) else {
            return Err(self.expected("the name of an OpenMP directive"));
        };
        let spellings = || DirectiveName::WORDS.iter().map(|row| row.0);
        let phrases = self.phrases_ahead().into_iter();
        let guess = phrases.into_iter().find_map(|phrase| {
            let words = phrase.split(' ').count();
            let as_long = spellings().filter(|name| name.split(' ').count() == words);
            Some((nearest(&phrase, as_long)?, phrase))
        });
        let unknown = |name| {
            let message = format!("unknown OpenMP directive '{name}'");
            Diagnostic::error(self.peek().loc, message)
        };
        let diagnostic = match guess {
            Some((meant, phrase)) if phrase.contains(' ') => {
                unknown(phrase).with_help(format!("did you mean '{meant}'?"))
            }
            Some((meant, _)) => unknown(word).with_help(format!("did you mean '{meant}'?")),
            None => unknown(word),
        };
        Err(self.refuse(diagnostic))
    }

    /// The leaves of a directive that may be combined or composite.
    pub(in crate::openmp) fn directive_name(&mut self) -> PResult<Vec<DirectiveName>> {
        let mut leaves = vec![self.leaf_name()?];
        loop {
            let mut successors = DirectiveName::successors(&leaves).iter();
            match successors.find(|next| self.eat_word(next.spelling())) {
                Some(&next) => leaves.push(next),
                None if leaves.ends_with(&[DirectiveName::Distribute, DirectiveName::Parallel]) => {
                    return Err(self.expected("'for' after 'distribute parallel'"));
                }
                None => return Ok(leaves),
            }
        }
    }

    fn directive_operand(&mut self, name: DirectiveName) -> PResult<Operand> {
        let operand = match name {
            DirectiveName::Critical => self.in_optional_parentheses(|parser| {
                let (word, _) = parser.word()?;
                Ok(Operand::Name(parser.sema.names.intern(word)))
            })?,
            DirectiveName::Flush => self
                .in_optional_parentheses(Self::variable_list)?
                .map(|_| Operand::List),
            DirectiveName::Depobj => {
                Some(Operand::Object(self.in_parentheses(Self::depend_object)?))
            }
            DirectiveName::Cancel | DirectiveName::CancellationPoint => Some(Operand::Cancelled(
                self.one_of("construct to cancel", CANCEL_KINDS)?,
            )),
            _ => None,
        };
        Ok(operand.unwrap_or(Operand::None))
    }

    /// The rest of a directive whose name has been read.
    pub(in crate::openmp) fn header(
        &mut self,
        leaves: Vec<DirectiveName>,
        loc: Loc,
    ) -> PResult<Header> {
        let mut header = Header {
            loc,
            leaves: leaves.clone(),
            operand: self.directive_operand(leaves[0])?,
            clauses: Vec::new(),
            items: Vec::new(),
        };
        self.each_clause(&leaves, loc, |parser, name, loc| {
            let mut argument = parser.clause_argument(name, loc, &mut header)?;
            if let (ClauseName::Nowait, &Argument::Expr(condition)) = (name, &argument) {
                match parser.sema.int_constant(condition) {
                    Some(0) => return Ok(()),
                    Some(_) => argument = Argument::None,
                    None => {}
                }
            }
            header.clauses.push(Clause {
                name,
                loc,
                argument,
            });
            Ok(())
        })?;
        Ok(header)
    }

    /// Reads the name of each clause to the end of the directive, and has `argument` read the rest.
    pub(in crate::openmp) fn each_clause(
        &mut self,
        leaves: &[DirectiveName],
        directive_loc: Loc,
        mut argument: impl FnMut(&mut Self, ClauseName, Loc) -> PResult<()>,
    ) -> PResult<()> {
        let mut seen = Vec::new();
        while !self.at_directive_end() {
            self.eat(TokenKind::Comma);
            let loc = self.peek().loc;
            let name = self.clause_name(leaves)?;
            self.check_against_earlier_clauses(leaves, name, loc, &seen)?;
            if !seen.iter().any(|&(earlier, _)| earlier == name) {
                seen.push((name, loc));
            }
            // The scope of the clause's iterators.
            self.sema.push_scope();
            let parsed = argument(self, name, loc);
            self.sema.pop_scope();
            parsed?;
        }
        for leaf in leaves {
            let required = leaf.required_clauses();
            if !required.is_empty() && !seen.iter().any(|(name, _)| required.contains(name)) {
                let message = format!("'{leaf}' needs the clause {}", alternatives(required));
                return Err(self.fail(directive_loc, message));
            }
        }
        Ok(())
    }

    fn clause_name(&mut self, leaves: &[DirectiveName]) -> PResult<ClauseName> {
        let Some(word) = self.word_ahead(0) else {
            return Err(self.expected("a clause"));
        };
        let loc = self.bump().loc;
        let directive = combined_name(leaves);
        let diagnostic = match ClauseName::WORDS.iter().find(|row| row.0 == word) {
            Some(&(_, name)) if takes_clause(leaves, name) => return Ok(name),
            Some(&(_, name)) => {
                let message = format!("'{directive}' does not take the clause '{name}'");
                let all = DirectiveName::WORDS.iter().map(|row| row.1);
                let takers = alternatives(all.filter(|other| other.allows(name)));
                Diagnostic::error(loc, message).with_help(format!("'{name}' belongs on {takers}"))
            }
            None => {
                let clauses = leaves.iter().flat_map(|leaf| leaf.clauses());
                let successors = DirectiveName::successors(leaves).iter();
                let candidates = (clauses.map(|clause| clause.spelling()))
                    .chain(successors.map(|leaf| leaf.spelling()));
                let unknown =
                    Diagnostic::error(loc, format!("unknown clause '{word}' on '{directive}'"));
                match nearest(&word, candidates) {
                    Some(meant) => unknown.with_help(format!("did you mean '{meant}'?")),
                    None => unknown,
                }
            }
        };
        Err(self.refuse(diagnostic))
    }

    fn check_against_earlier_clauses(
        &mut self,
        leaves: &[DirectiveName],
        name: ClauseName,
        loc: Loc,
        seen: &[(ClauseName, Loc)],
    ) -> PResult<()> {
        let directive = combined_name(leaves);
        for &(earlier, earlier_loc) in seen {
            let mut sets = leaves.iter().flat_map(|leaf| leaf.exclusive_clauses());
            let message = if earlier == name {
                if name.is_repeatable() {
                    continue;
                }
                format!("'{directive}' takes only one '{name}' clause")
            } else if sets.any(|set| set.contains(&name) && set.contains(&earlier)) {
                format!("'{name}' cannot be used with '{earlier}' on '{directive}'")
            } else {
                continue;
            };
            let note = format!("'{earlier}' is given here");
            return Err(self.refuse(Diagnostic::error(loc, message).with_note(earlier_loc, note)));
        }
        Ok(())
    }
}

/// A combined directive takes the clauses of its leaves, but for those that another leaf rules out.
fn takes_clause(leaves: &[DirectiveName], clause: ClauseName) -> bool {
    let is_ruled_out = match clause {
        ClauseName::Copyin => leaves.contains(&DirectiveName::Target),
        ClauseName::Ordered => leaves.contains(&DirectiveName::Distribute),
        ClauseName::InReduction => leaves[0] == DirectiveName::Parallel,
        _ => false,
    };
    !is_ruled_out && leaves.iter().any(|leaf| leaf.allows(clause))
}
