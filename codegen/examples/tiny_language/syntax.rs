//! S-expressions, with comments from `;` to the end of the line.

use crate::Result;

#[derive(Debug)]
pub enum Form<'s> {
    Number(i64),
    Name(&'s str),
    /// A name in parentheses, and what follows it there.
    List(&'s str, Vec<Form<'s>>),
}

pub fn parse(source: &str) -> Result<Vec<Form<'_>>> {
    let lines = source.lines().filter_map(|line| line.split(';').next());
    let mut tokens = (lines.flat_map(str::split_whitespace))
        .flat_map(|word| word.split_inclusive(['(', ')']))
        .flat_map(|word| {
            word.strip_suffix(')')
                .map_or([word, ""], |atom| [atom, ")"])
        })
        .filter(|token| !token.is_empty());
    forms(&mut tokens, None)
}

fn forms<'s>(
    tokens: &mut impl Iterator<Item = &'s str>,
    end: Option<&str>,
) -> Result<Vec<Form<'s>>> {
    let mut list = Vec::new();
    loop {
        list.push(match tokens.next() {
            token if token == end => return Ok(list),
            None | Some(")") => return Err("unbalanced parentheses".into()),
            Some("(") => Form::List(tokens.next().unwrap_or(""), forms(tokens, Some(")"))?),
            Some(atom) => atom.parse().map_or(Form::Name(atom), Form::Number),
        });
    }
}
