//! Parses the clauses of any OpenACC directive.

use forklift_codegen::offload::MapKind;

use super::table::{Clause, Directive, Level};
use crate::ast::directive::Reduction;
use crate::ast::directive::device::{Capture, MapGroup};
use crate::ast::{BinaryOp, ExprId, StmtId, StmtKind};
use crate::openmp::ListItem;
use crate::openmp::offload::{Listed, Treatment};
use crate::parse::{PResult, Parser};
use crate::source::Loc;
use crate::token::TokenKind;
use crate::types::TypeId;

/// The names in a `device_type` clause that stand for the host's processors.
const HOST_TYPES: &[&str] = &["host", "multicore", "cpu", "acc_device_host"];

#[derive(Default)]
pub struct Clauses {
    given: Vec<(Clause, &'static str)>,
    /// Evaluates the arguments whose values nothing needs.
    pub prelude: Vec<StmtId>,
    pub condition: Option<ExprId>,
    pub on_host: Option<ExprId>,
    pub default: Option<Treatment>,
    pub maps: Vec<(Clause, Listed)>,
    /// What each pointer points to.
    pub attachments: Vec<Listed>,
    pub device_pointers: Vec<(Capture, Loc)>,
    pub use_device: Vec<MapGroup>,
    pub private: Vec<ListItem>,
    pub firstprivate: Vec<ListItem>,
    pub reductions: Vec<Reduction>,
    /// How many loops the directive applies to, if it says.
    pub depth: Option<usize>,
    pub num_gangs: Option<ExprId>,
    pub device_num: Option<ExprId>,
    pub default_async: Option<ExprId>,
    /// Whether a `device_type` clause names the host.
    pub names_host: bool,
}

impl Clauses {
    pub fn has(&self, clause: Clause) -> bool {
        self.given.iter().any(|(it, _)| *it == clause)
    }

    /// The levels of parallelism that a loop names, outermost first.
    pub fn levels(&self) -> impl DoubleEndedIterator<Item = Level> {
        let all = [
            (Clause::Gang, Level::Gang),
            (Clause::Worker, Level::Worker),
            (Clause::Vector, Level::Vector),
        ];
        (all.into_iter()).filter_map(|(clause, level)| self.has(clause).then_some(level))
    }

    /// Whether a loop has `gang`, `worker` or `vector`.
    pub fn has_level(&self) -> bool {
        self.levels().next().is_some()
    }

    /// Takes what belongs to the `loop` of a combined directive.
    pub fn take_loop_clauses(&mut self) -> Self {
        Self {
            given: self.given.clone(),
            private: std::mem::take(&mut self.private),
            reductions: std::mem::take(&mut self.reductions),
            depth: self.depth,
            ..Self::default()
        }
    }

    /// Replaces the general clauses by those for our type of device.
    fn specialise(&mut self, specific: Self) {
        if specific.given.iter().any(|(it, _)| it.schedules()) {
            let replaced = |it: Clause| match it {
                Clause::Independent | Clause::Auto => specific.has(Clause::Seq),
                _ => it.schedules(),
            };
            self.given.retain(|(it, _)| !replaced(*it));
        }
        self.given.extend(specific.given);
        self.prelude.extend(specific.prelude);
        self.depth = specific.depth.or(self.depth);
        self.num_gangs = specific.num_gangs.or(self.num_gangs);
    }
}

impl Parser<'_> {
    /// Everything from the directive's name to the end of the line.
    pub(super) fn acc_clauses(&mut self, directive: Directive, loc: Loc) -> PResult<Clauses> {
        let mut clauses = Clauses::default();
        match directive {
            Directive::Wait => self.acc_queues(&mut clauses)?,
            // A hint for memory that our devices do not have.
            Directive::Cache => self.in_parentheses(|parser| {
                parser.acc_modifiers(&[("readonly", MapKind::empty())])?;
                parser.list_items().map(drop)
            })?,
            _ => {}
        }
        let mut types = self.acc_clause_run(directive, false, &mut clauses)?;
        let (mut named, mut any) = (None, None);
        while let Some(names) = types {
            let names_host = names.iter().any(|name| HOST_TYPES.contains(&&**name));
            clauses.names_host |= names_host;
            clauses.given.push((Clause::DeviceType, "device_type"));
            if matches!(
                directive,
                Directive::Init | Directive::Shutdown | Directive::Set
            ) {
                types = self.acc_clause_run(directive, false, &mut clauses)?;
                continue;
            }
            let mut specific = Clauses::default();
            types = self.acc_clause_run(directive, true, &mut specific)?;
            if names_host {
                named = Some(specific);
            } else if names == ["*"] {
                any = Some(specific);
            }
        }
        if let Some(specific) = named.or(any) {
            clauses.specialise(specific);
        }
        let moves_nothing = clauses.maps.is_empty()
            && clauses.attachments.is_empty()
            && clauses.device_pointers.is_empty()
            && clauses.use_device.is_empty();
        let needs_data = {
            use Directive::{Declare, EnterData, ExitData, HostData, Update};
            matches!(
                directive,
                Declare | EnterData | ExitData | HostData | Update
            )
        };
        if needs_data && moves_nothing {
            return Err(self.fail(loc, format!("'{directive}' needs a clause that names data")));
        }
        self.acc_end_of_directive()?;
        Ok(clauses)
    }

    /// Clauses up to the end, or up to a `device_type`, whose list it returns.
    fn acc_clause_run(
        &mut self,
        directive: Directive,
        is_specific: bool,
        clauses: &mut Clauses,
    ) -> PResult<Option<Vec<String>>> {
        let allowed = directive.clauses();
        let allowed: Vec<_> = allowed
            .iter()
            .map(|&(word, it)| (word, (it, word)))
            .collect();
        while !self.at_directive_end() {
            let loc = self.peek().loc;
            let (clause, word) = self.one_of(&format!("clause of '{directive}'"), &allowed)?;
            if clause == Clause::DeviceType {
                let names = self.in_parentheses(Self::acc_device_types)?;
                self.eat(TokenKind::Comma);
                return Ok(Some(names));
            }
            if is_specific && !clause.is_device_specific() {
                return Err(self.fail(loc, format!("'{word}' cannot follow 'device_type'")));
            }
            let mut given = clauses.given.iter();
            if let Some((_, other)) =
                given.find(|it| it.0.excludes(clause) || clause.excludes(it.0))
            {
                return Err(self.fail(loc, format!("'{word}' cannot be given with '{other}'")));
            }
            clauses.given.push((clause, word));
            self.acc_arguments(clause, directive, clauses, loc)?;
            self.eat(TokenKind::Comma);
        }
        Ok(None)
    }

    fn acc_device_types(&mut self) -> PResult<Vec<String>> {
        if self.eat(TokenKind::Star) {
            return Ok(vec!["*".to_owned()]);
        }
        self.acc_list(|parser| Ok(parser.word()?.0))
    }

    fn acc_list<T>(&mut self, mut each: impl FnMut(&mut Self) -> PResult<T>) -> PResult<Vec<T>> {
        let mut all = vec![each(self)?];
        while self.eat(TokenKind::Comma) {
            all.push(each(self)?);
        }
        Ok(all)
    }

    fn acc_arguments(
        &mut self,
        clause: Clause,
        directive: Directive,
        clauses: &mut Clauses,
        loc: Loc,
    ) -> PResult<()> {
        use Clause::*;
        match clause {
            Auto | Finalize | IfPresent | Independent | Nohost | Seq => Ok(()),
            Async | Gang | Vector | Worker if !self.at(TokenKind::LParen) => Ok(()),
            OnHost if !self.at(TokenKind::LParen) => {
                clauses.on_host = Some(self.sema.int(1, TypeId::INT, loc));
                Ok(())
            }
            Wait => self.acc_queues(clauses),
            Bind => Err(self.fail(loc, "'bind' is not supported")),
            _ => self.in_parentheses(|it| it.acc_parenthesised(clause, directive, clauses, loc)),
        }
    }

    fn acc_parenthesised(
        &mut self,
        clause: Clause,
        directive: Directive,
        clauses: &mut Clauses,
        loc: Loc,
    ) -> PResult<()> {
        use Clause::*;
        let integer = |parser: &mut Self| parser.integer_argument(TypeId::INT);
        match clause {
            If => clauses.condition = Some(self.condition_argument()?),
            OnHost => clauses.on_host = Some(self.condition_argument()?),
            Default => {
                let present = Treatment::Map(MapKind::PRESENT);
                let choices = [("none", Treatment::None), ("present", present)];
                clauses.default = Some(self.one_of("default", &choices)?);
            }
            Collapse => {
                self.acc_eat_label(&["force"]);
                let depth = self.positive_constant("the argument of 'collapse'")? as usize;
                clauses.depth = clauses.depth.max(Some(depth));
            }
            Tile => clauses.depth = clauses.depth.max(Some(self.acc_hints(clauses)?)),
            Async | Gang | Vector | Width | Worker => {
                self.acc_hints(clauses)?;
            }
            NumGangs => {
                let dimensions = self.acc_list(integer)?.into_iter();
                let multiply = |a, b| self.sema.binary(BinaryOp::Multiply, a, b, loc);
                clauses.num_gangs = dimensions.reduce(multiply);
            }
            DefaultAsync => clauses.default_async = Some(integer(self)?),
            DeviceNum => clauses.device_num = Some(integer(self)?),
            Private => clauses.private.extend(self.list_items()?),
            Firstprivate => clauses.firstprivate.extend(self.list_items()?),
            Reduction => clauses.reductions.extend(self.reduction_list()?),
            Deviceptr => (clauses.device_pointers).extend(self.device_pointers("deviceptr")?),
            _ => self.acc_data_clause(clause, directive, clauses)?,
        }
        Ok(())
    }

    /// `[([devnum: device:] [queues:] queue, ...)]`
    fn acc_queues(&mut self, clauses: &mut Clauses) -> PResult<()> {
        if !self.at(TokenKind::LParen) {
            return Ok(());
        }
        self.in_parentheses(|parser| {
            if parser.acc_eat_label(&["devnum"]) {
                parser.acc_hints(clauses)?;
                parser.expect(TokenKind::Colon)?;
            }
            parser.acc_hints(clauses).map(drop)
        })
    }

    /// Integers that only tune, each perhaps labelled or `*`. Returns how many there are.
    fn acc_hints(&mut self, clauses: &mut Clauses) -> PResult<usize> {
        let hints = self.acc_list(|parser| {
            parser.acc_eat_label(&["num", "dim", "static", "length", "queues"]);
            if parser.at(TokenKind::Star)
                && matches!(
                    parser.peek_nth(1).kind,
                    TokenKind::Comma | TokenKind::RParen
                )
            {
                parser.bump();
                return Ok(());
            }
            let value = parser.integer_argument(TypeId::INT)?;
            if parser.sema.unit.has_side_effects(value) {
                let loc = parser.sema.unit[value].loc;
                (clauses.prelude).push(parser.sema.stmt(StmtKind::Expr(value), loc));
            }
            Ok(())
        });
        Ok(hints?.len())
    }

    /// Skips `label:` for any of these labels.
    fn acc_eat_label(&mut self, labels: &[&str]) -> bool {
        self.peek_nth(1).kind == TokenKind::Colon
            && labels.iter().any(|label| self.eat_word(label))
            && self.eat(TokenKind::Colon)
    }

    /// `[modifier, ... :]`
    pub(super) fn acc_modifiers(&mut self, allowed: &[(&str, MapKind)]) -> PResult<MapKind> {
        if !self.has_modifiers() {
            return Ok(MapKind::empty());
        }
        let flags = self.acc_list(|parser| parser.one_of("modifier", allowed))?;
        self.expect(TokenKind::Colon)?;
        Ok(flags.into_iter().collect())
    }
}
