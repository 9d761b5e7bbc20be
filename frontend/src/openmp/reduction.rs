//! Reduction operators: the built-in ones, and those that `declare reduction` adds.

use rustc_hash::FxHashSet;

use super::{ClauseName, DirectiveName, ListItem};
use crate::ast::directive::{Reducer, ReducerId, Reduction, ReductionOperator};
use crate::ast::{BinaryOp, Bits, ExprId, ExprKind, Initializer, UnaryOp, VarId, Variable};
use crate::diagnostic::nearest;
use crate::parse::{PResult, Parser, Reported};
use crate::sema::ScopeId;
use crate::source::Loc;
use crate::token::TokenKind;
use crate::types::{FloatKind, TypeId, Types};

/// What `declare reduction` says for one type.
#[derive(Debug)]
pub struct DeclaredReduction {
    scope: ScopeId,
    name: String,
    ty: TypeId,
    reducer: ReducerId,
}

const BUILT_IN: &[(&str, ReductionOperator)] = &[
    ("+", ReductionOperator::Add),
    ("-", ReductionOperator::Add),
    ("*", ReductionOperator::Multiply),
    ("&", ReductionOperator::BitAnd),
    ("|", ReductionOperator::BitOr),
    ("^", ReductionOperator::BitXor),
    ("&&", ReductionOperator::LogicalAnd),
    ("||", ReductionOperator::LogicalOr),
    ("min", ReductionOperator::Min),
    ("max", ReductionOperator::Max),
];

fn built_in(name: &str) -> Option<ReductionOperator> {
    Some(BUILT_IN.iter().find(|row| row.0 == name)?.1)
}

/// Whether a built-in operator applies to a type, and if not, what it needs.
fn check_operand(types: &Types, operator: ReductionOperator, ty: TypeId) -> Result<(), &str> {
    use ReductionOperator::*;
    let (applies, needed) = match operator {
        BitAnd | BitOr | BitXor => (types.is_integer(ty), "an integer type"),
        Min | Max => (types.is_real(ty), "an integer or real floating type"),
        _ => (types.is_arithmetic(ty), "an arithmetic type"),
    };
    if applies { Ok(()) } else { Err(needed) }
}

/// Whether the code generator has the built-in operators for a type.
fn is_machine_type(types: &Types, ty: TypeId) -> bool {
    if types.is_integer(ty) {
        return !types.is_bool(ty) && types.bits(ty) <= 64;
    }
    types.is_float(ty)
        && matches!(
            types.float_kind(ty),
            Some(FloatKind::Float | FloatKind::Double)
        )
}

impl Parser<'_> {
    /// `operator : list`
    pub(crate) fn reduction_list(&mut self) -> PResult<Vec<Reduction>> {
        let reductions = self.located_reductions()?.into_iter();
        Ok(reductions.map(|(reduction, _)| reduction).collect())
    }

    pub(super) fn located_reductions(&mut self) -> PResult<Vec<(Reduction, Loc)>> {
        let name = self.reduction_identifier()?;
        self.expect(TokenKind::Colon)?;
        self.comma_separated(|parser| {
            let item = parser.list_item()?;
            Ok((parser.reduction_of(&item, &name)?, item.loc))
        })
    }

    fn reduction_identifier(&mut self) -> PResult<String> {
        match self.peek().kind.punctuator() {
            Some(operator) if built_in(operator).is_some() => {
                self.bump();
                Ok(operator.to_owned())
            }
            _ if self.at(TokenKind::Identifier) => Ok(self.word()?.0),
            _ => Err(self.expected("a reduction operator")),
        }
    }

    /// The variable that an item is, or the array or pointer of which it is a part.
    pub(super) fn reduced_variable(&mut self, item: &ListItem) -> PResult<VarId> {
        let unit = &self.sema.unit;
        let mut expr = item.place;
        loop {
            expr = match unit[expr].kind {
                ExprKind::Var(var) => return Ok(var),
                ExprKind::Load(place) if unit.as_variable(place).is_some() => place,
                ExprKind::Deref(inner)
                | ExprKind::AddressOf(inner)
                | ExprKind::Binary(BinaryOp::PointerAdd, inner, _) => inner,
                _ => break,
            };
        }
        let text = self.item_text(item);
        let message = format!("'{text}' cannot be reduced");
        let help = "list a variable, or an element or section of an array or pointer variable";
        Err(self.fail_with_help(item.loc, message, help))
    }

    fn reduction_of(&mut self, item: &ListItem, name: &str) -> PResult<Reduction> {
        let var = self.reduced_variable(item)?;
        let text = self.item_text(item);
        let unit = &self.sema.unit;
        let ty = unit[item.place].ty;
        let problem = if ty.is_const() {
            Some("it is const")
        } else if !unit.types.is_complete(ty) {
            Some("its type is incomplete")
        } else if item.is_empty(unit) {
            Some("its length is zero")
        } else {
            None
        };
        if let Some(problem) = problem {
            return Err(self.fail(item.loc, format!("'{text}' cannot be reduced: {problem}")));
        }
        let element = unit.types.plain(unit.types.innermost_element(ty));
        let is_part = unit.as_variable(item.place).is_none();
        Ok(Reduction {
            var,
            section: is_part.then(|| self.item_extent(item)).transpose()?,
            element,
            operator: self.reduction_operator(name, element, &text, item.loc)?,
            task: false,
        })
    }

    fn reductions_in_scope(&self) -> impl Iterator<Item = &DeclaredReduction> {
        let innermost_first = self.omp.reductions.iter().rev();
        innermost_first.filter(|declared| self.sema.is_open(declared.scope))
    }

    fn declared_reduction(&self, name: &str, ty: TypeId) -> Option<&DeclaredReduction> {
        let types = &self.sema.unit.types;
        (self.reductions_in_scope())
            .find(|declared| declared.name == name && types.compatible_unqualified(declared.ty, ty))
    }

    fn reduction_operator(
        &mut self,
        name: &str,
        ty: TypeId,
        item: &str,
        loc: Loc,
    ) -> PResult<ReductionOperator> {
        if let Some(declared) = self.declared_reduction(name, ty) {
            return Ok(ReductionOperator::Custom(declared.reducer));
        }
        let types = &self.sema.unit.types;
        let help = match built_in(name).map(|it| (it, check_operand(types, it, ty))) {
            Some((operator, Ok(()))) if is_machine_type(types, ty) => return Ok(operator),
            Some((operator, Ok(()))) => {
                return Ok(ReductionOperator::Custom(self.spell_out(operator, ty, loc)));
            }
            Some((_, Err(needed))) => format!("'{name}' needs {needed}, or a 'declare reduction'"),
            None => {
                let declared = self.reductions_in_scope().map(|it| it.name.as_str());
                match nearest(name, declared.chain(["min", "max"])) {
                    Some(meant) if meant != name => format!("did you mean '{meant}'?"),
                    _ => "declare one with 'declare reduction'".to_owned(),
                }
            }
        };
        let ty = self.sema.display(ty);
        let message = format!("there is no reduction '{name}' for '{item}' of type '{ty}'");
        Err(self.fail_with_help(loc, message, help))
    }

    /// A built-in operator as if `declare reduction` had defined it.
    fn spell_out(&mut self, operator: ReductionOperator, ty: TypeId, loc: Loc) -> ReducerId {
        use ReductionOperator::*;
        let sema = &mut self.sema;
        let variables = [(); 4].map(|()| sema.unit.variables.push(Variable::new(None, ty, loc)));
        let [omp_out, omp_in, omp_priv, omp_orig] = variables;
        let [out, input, private, _] = variables.map(|var| sema.variable(var, loc));
        let combined = match operator {
            LogicalAnd => sema.and(out, input, loc),
            LogicalOr => sema.or(out, input, loc),
            Min | Max => {
                let (low, high) = if operator == Min {
                    (input, out)
                } else {
                    (out, input)
                };
                let is_better = sema.binary(BinaryOp::Less, low, high, loc);
                sema.conditional(is_better, input, out, loc)
            }
            Multiply => sema.binary(BinaryOp::Multiply, out, input, loc),
            BitAnd => sema.binary(BinaryOp::BitAnd, out, input, loc),
            BitOr => sema.binary(BinaryOp::BitOr, out, input, loc),
            BitXor => sema.binary(BinaryOp::BitXor, out, input, loc),
            Add | Custom(_) => sema.binary(BinaryOp::Add, out, input, loc),
        };
        let identity = match operator {
            Multiply | LogicalAnd => sema.int(1, TypeId::INT, loc),
            BitAnd => sema.int(-1, TypeId::INT, loc),
            Min | Max => self.extreme_value(ty, operator == Min, loc),
            _ => sema.int(0, TypeId::INT, loc),
        };
        let [combined, identity] = [combined, identity].map(|it| self.sema.convert(it, ty));
        let reducer = Reducer {
            loc,
            omp_out,
            omp_in,
            combiner: self.sema.assign(out, combined, loc),
            omp_priv,
            omp_orig,
            initializer: Some(self.sema.assign(private, identity, loc)),
        };
        self.sema.unit.directives.add_reducer(reducer)
    }

    /// The largest or the least value of a real type, before it is converted to that type.
    fn extreme_value(&mut self, ty: TypeId, is_largest: bool, loc: Loc) -> ExprId {
        let types = &self.sema.unit.types;
        if types.is_float(ty) {
            let infinity = ExprKind::Float(Bits::new(f64::INFINITY.to_bits().into()));
            let infinity = self.sema.expr(infinity, TypeId::DOUBLE, loc);
            return match is_largest {
                true => infinity,
                false => self.sema.unary(UnaryOp::Negate, infinity, loc),
            };
        }
        // Only `_Bool` and the 128-bit types come here.
        match (types.is_signed(ty), is_largest) {
            (true, true) => self.sema.int(i128::MAX, ty, loc),
            (true, false) => self.sema.int(i128::MIN, ty, loc),
            (false, _) => self.sema.int(-i128::from(is_largest), TypeId::INT, loc),
        }
    }

    /// `declare reduction(identifier : types : combiner) [initializer(expression)]`
    pub(super) fn declare_reduction(&mut self, loc: Loc) -> PResult<()> {
        self.expect(TokenKind::LParen)?;
        let name = self.reduction_identifier()?;
        self.expect(TokenKind::Colon)?;
        let types = self.comma_separated(|parser| Ok((parser.peek().loc, parser.type_name()?)))?;
        self.expect(TokenKind::Colon)?;
        // The expressions mean something else for each type.
        let expressions = self.position();
        for (type_loc, ty) in types {
            self.check_declared_type(&name, ty, type_loc)?;
            self.seek(expressions);
            let reducer = self.reducer(ty, loc)?;
            let declared = DeclaredReduction {
                scope: self.sema.scope(),
                name: name.clone(),
                ty,
                reducer: self.sema.unit.directives.add_reducer(reducer),
            };
            self.omp.reductions.push(declared);
        }
        Ok(())
    }

    fn check_declared_type(&mut self, name: &str, ty: TypeId, loc: Loc) -> PResult<()> {
        let types = &self.sema.unit.types;
        let earlier = self.declared_reduction(name, ty);
        let problem = if ty.is_error() {
            return Err(Reported);
        } else if types.is_array(ty) || types.is_function(ty) || types.is_void(ty) {
            "it is an array, a function or 'void'"
        } else if !ty.qualifiers().is_empty() {
            "it is a qualified type"
        } else if built_in(name).is_some_and(|it| check_operand(types, it, ty).is_ok()) {
            "it has that reduction built in"
        } else if earlier.is_some_and(|earlier| earlier.scope == self.sema.scope()) {
            "this scope has declared it already"
        } else {
            return Ok(());
        };
        let ty = self.sema.display(ty);
        let message = format!("cannot declare the reduction '{name}' for '{ty}': {problem}");
        Err(self.fail(loc, message))
    }

    fn reducer(&mut self, ty: TypeId, loc: Loc) -> PResult<Reducer> {
        let (combiner, [omp_out, omp_in]) =
            self.reducer_expression(["omp_out", "omp_in"], ty, |parser, _| {
                let combiner = parser.expression()?;
                Ok(parser.sema.value(combiner))
            })?;
        self.expect(TokenKind::RParen)?;
        let mut reducer = Reducer {
            loc,
            omp_out,
            omp_in,
            combiner,
            omp_priv: self.sema.unit.variables.push(Variable::new(None, ty, loc)),
            omp_orig: self.sema.unit.variables.push(Variable::new(None, ty, loc)),
            initializer: None,
        };
        let leaves = [DirectiveName::DeclareReduction];
        self.each_clause(&leaves, loc, |parser, _: ClauseName, _| {
            let names = ["omp_priv", "omp_orig"];
            let (initializer, variables) = parser
                .in_parentheses(|p| p.reducer_expression(names, ty, Self::reducer_initializer))?;
            [reducer.omp_priv, reducer.omp_orig] = variables;
            reducer.initializer = Some(initializer);
            Ok(())
        })?;
        Ok(reducer)
    }

    /// Parses an expression that may use two variables of these names, and no others.
    fn reducer_expression(
        &mut self,
        names: [&str; 2],
        ty: TypeId,
        parse: impl FnOnce(&mut Self, VarId) -> PResult<ExprId>,
    ) -> PResult<(ExprId, [VarId; 2])> {
        let loc = self.peek().loc;
        let parameters = names.map(|name| (Some(self.sema.names.intern(name)), ty));
        let function = self.sema.names.intern("omp.reduction");
        let mut parsed = Err(Reported);
        // Nothing calls this function: it only makes the expression's temporaries automatic.
        self.hidden_function(function, TypeId::VOID, &parameters, loc, |parser, vars| {
            parsed = parse(parser, vars[0]).map(|expr| (expr, [vars[0], vars[1]]));
            Ok(Vec::new())
        })?;
        let (expr, variables) = parsed?;

        let unit = &self.sema.unit;
        if let Some(loc) = unit.find_directive(expr) {
            return Err(self.fail(loc, "a reduction's expressions cannot hold a directive"));
        }
        let mut own: FxHashSet<_> = variables.into_iter().collect();
        unit.walk(expr, |node| {
            own.extend(unit.declared_variable(node));
            true
        });
        let is_foreign = |var| !own.contains(&var) && unit[var].name.is_some();
        if let Some((var, loc)) = unit.find_use(expr, is_foreign) {
            let (name, [first, second]) = (self.variable_name(var), names);
            let message = format!("only '{first}' and '{second}' can be used here, not '{name}'");
            return Err(self.fail(loc, message));
        }
        Ok((expr, variables))
    }

    /// `omp_priv = initializer`, or a call that is passed `&omp_priv`.
    fn reducer_initializer(&mut self, omp_priv: VarId) -> PResult<ExprId> {
        let loc = self.peek().loc;
        if !self.eat_word_before("omp_priv", TokenKind::Eq) {
            let call = self.value_argument()?;
            let unit = &self.sema.unit;
            if !matches!(unit[call].kind, ExprKind::Call { .. }) || !unit.mentions(call, omp_priv) {
                let message = "'initializer' must assign 'omp_priv' or pass its address in a call";
                return Err(self.fail(loc, message));
            }
            return Ok(call);
        }
        self.bump();
        let ty = self.sema.unit[omp_priv].ty;
        let temporary = self.sema.declare_local(None, ty, loc);
        self.initializer(temporary)?;
        let value = match self.sema.unit[temporary].initializer {
            Some(Initializer::Value(value)) => value,
            _ => {
                let place = self.sema.expr(ExprKind::Temporary(temporary), ty, loc);
                self.sema.value(place)
            }
        };
        // Unchecked, as this initialises a structure even if it has const members.
        let target = self.sema.variable(omp_priv, loc);
        Ok(self.sema.expr(ExprKind::Assign { target, value }, ty, loc))
    }
}
