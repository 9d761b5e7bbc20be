//! A directive's name and its list of clauses, checked against the table.

use super::argument::variable_list;
use super::clause::clause_argument;
use super::depend::depend_object;
use super::modifier::{directive_modifier, without_modifier};
use crate::diagnostic::{Diagnostic, alternatives, nearest};
use crate::openmp::check::clause::{
    Given, add_clause, check_against_earlier_clauses, check_required_clauses,
};
use crate::openmp::header::clause::Clause;
use crate::openmp::header::{CANCEL_KINDS, Header, Operand};
use crate::openmp::table::{ClauseName, DirectiveName, LeafSet, combined_name};
use crate::parse::{PResult, Parser};
use crate::source::Loc;
use crate::token::TokenKind;

/// The most words in the name of one leaf, as in `begin declare variant`.
const LONGEST_NAME: usize = 3;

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

/// The next one, two and three words, each run joined by spaces. An underscore counts as one.
fn phrases_ahead(parser: &Parser) -> Vec<String> {
    let words: Vec<_> = (0..LONGEST_NAME)
        .map_while(|n| parser.word_ahead(n))
        .collect();
    let phrase = |count| words[..count].join(" ").replace('_', " ");
    (1..=words.len()).map(phrase).collect()
}

/// Takes the longest name of a leaf that starts at the cursor.
pub fn eat_leaf_name(parser: &mut Parser) -> Option<DirectiveName> {
    let phrases = phrases_ahead(parser);
    let (last, name) = phrases
        .iter()
        .enumerate()
        .rev()
        .find_map(|(last, phrase)| {
            let row = DirectiveName::WORDS.iter().find(|row| row.0 == phrase)?;
            Some((last, row.1))
        })?;
    parser.seek(parser.position() + last + 1);
    Some(name)
}

pub fn leaf_name(parser: &mut Parser) -> PResult<DirectiveName> {
    if let Some(name) = eat_leaf_name(parser) {
        return Ok(name);
    }
    let Some(word) = parser.word_ahead(0) else {
        return Err(parser.expected("the name of an OpenMP directive"));
    };
    let spellings = || DirectiveName::WORDS.iter().map(|row| row.0);
    let phrases = phrases_ahead(parser).into_iter();
    let guess = phrases.into_iter().find_map(|phrase| {
        let words = phrase.split(' ').count();
        let as_long = spellings().filter(|name| name.split(' ').count() == words);
        Some((nearest(&phrase, as_long)?, phrase))
    });
    let unknown = |name| {
        let message = format!("unknown OpenMP directive '{name}'");
        Diagnostic::error(parser.peek().loc, message)
    };
    let diagnostic = match guess {
        Some((meant, phrase)) if phrase.contains(' ') => {
            unknown(phrase).with_help(format!("did you mean '{meant}'?"))
        }
        Some((meant, _)) => unknown(word).with_help(format!("did you mean '{meant}'?")),
        None => unknown(word),
    };
    Err(parser.sema.refuse(diagnostic))
}

/// The leaves of a directive that may be combined or composite.
pub fn directive_name(parser: &mut Parser) -> PResult<Vec<DirectiveName>> {
    let mut leaves = vec![leaf_name(parser)?];
    loop {
        let mut successors = DirectiveName::successors(&leaves).iter();
        match successors.find(|next| parser.eat_word(next.spelling())) {
            Some(&next) => leaves.push(next),
            None if leaves.ends_with(&[DirectiveName::Distribute, DirectiveName::Parallel]) => {
                return Err(parser.expected("'for' after 'distribute parallel'"));
            }
            None => return Ok(leaves),
        }
    }
}

fn directive_operand(parser: &mut Parser, name: DirectiveName) -> PResult<Operand> {
    let operand = match name {
        DirectiveName::Critical => parser.in_optional_parentheses(|parser| {
            let (word, _) = parser.word()?;
            Ok(Operand::Name(parser.sema.names.intern(word)))
        })?,
        DirectiveName::Flush => parser
            .in_optional_parentheses(variable_list)?
            .map(|_| Operand::List),
        DirectiveName::Depobj => Some(Operand::Object(parser.in_parentheses(depend_object)?)),
        DirectiveName::Cancel | DirectiveName::CancellationPoint => Some(Operand::Cancelled(
            parser.one_of("construct to cancel", CANCEL_KINDS)?,
        )),
        _ => None,
    };
    Ok(operand.unwrap_or(Operand::None))
}

/// The rest of a directive whose name has been read.
pub fn directive_header(
    parser: &mut Parser,
    leaves: Vec<DirectiveName>,
    loc: Loc,
) -> PResult<Header> {
    let mut header = Header {
        loc,
        leaves: leaves.clone(),
        operand: directive_operand(parser, leaves[0])?,
        clauses: Vec::new(),
        items: Vec::new(),
    };
    each_clause(parser, &leaves, loc, |parser, name, loc| {
        let modifier = directive_modifier(parser, &leaves, name);
        let leaves = modifier.as_ref().map_or(LeafSet::ALL, |it| it.leaves);
        let first_item = header.items.len();
        let mut read = |parser: &mut Parser| clause_argument(parser, name, loc, &mut header);
        let argument = match modifier {
            Some(modifier) => without_modifier(parser, modifier, read)?,
            None => read(parser)?,
        };
        for item in &mut header.items[first_item..] {
            item.leaves = leaves;
        }
        let clause = Clause {
            name,
            loc,
            leaves,
            argument,
        };
        add_clause(&mut parser.sema, &mut header, clause)
    })?;
    Ok(header)
}

/// Reads the name of each clause to the end of the directive, and has `argument` read the rest.
pub fn each_clause(
    parser: &mut Parser,
    leaves: &[DirectiveName],
    directive_loc: Loc,
    mut argument: impl FnMut(&mut Parser, ClauseName, Loc) -> PResult<()>,
) -> PResult<()> {
    let mut seen = Vec::new();
    while !parser.at_directive_end() {
        parser.eat(TokenKind::Comma);
        let loc = parser.peek().loc;
        let name = clause_name(parser, leaves)?;
        let modifier = directive_modifier(parser, leaves, name);
        let given = Given {
            name,
            loc,
            leaves: modifier.map_or(LeafSet::ALL, |it| it.leaves),
        };
        check_against_earlier_clauses(&mut parser.sema, leaves, given, &seen)?;
        if !(name.is_repeatable() && seen.iter().any(|earlier: &Given| earlier.name == name)) {
            seen.push(given);
        }
        // The scope of the clause's iterators.
        parser.scoped(|parser| argument(parser, name, loc))?;
    }
    check_required_clauses(&mut parser.sema, leaves, &seen, directive_loc)
}

fn clause_name(parser: &mut Parser, leaves: &[DirectiveName]) -> PResult<ClauseName> {
    let Some(word) = parser.word_ahead(0) else {
        return Err(parser.expected("a clause"));
    };
    let loc = parser.bump().loc;
    let directive = combined_name(leaves);
    let diagnostic = match ClauseName::WORDS.iter().find(|row| row.0 == word) {
        Some(&(_, name)) if takes_clause(leaves, name) => return Ok(name),
        _ if leaves
            .iter()
            .any(|leaf| leaf.unsupported_clauses().contains(&&*word)) =>
        {
            Diagnostic::error(loc, format!("'{word}' on '{directive}' is not supported"))
        }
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
                None if DirectiveName::WORDS.iter().any(|row| row.0 == word) => {
                    let message = format!("'{directive} {word}' as one directive is not supported");
                    Diagnostic::error(loc, message).with_help("give each its own '#pragma omp'")
                }
                None => unknown,
            }
        }
    };
    Err(parser.sema.refuse(diagnostic))
}
