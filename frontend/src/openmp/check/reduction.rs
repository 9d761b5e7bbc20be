//! Reduction operators: the built-in ones, and those that `declare reduction` adds.

use rustc_hash::FxHashSet;

use super::Checker;
use super::item::item_extent;
use crate::ast::directive::{Reducer, ReducerId, Reduction, ReductionOperator};
use crate::ast::{BinaryOp, Bits, ExprId, ExprKind, Initializer, UnaryOp, VarId, Variable};
use crate::diagnostic::{Checked, Reported, nearest};
use crate::openmp::header::item::ListItem;
use crate::sema::{ScopeId, Sema};
use crate::source::Loc;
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

pub fn built_in(name: &str) -> Option<ReductionOperator> {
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

/// The variable that an item is, or the array or pointer of which it is a part.
pub fn reduced_variable(sema: &mut Sema, item: &ListItem) -> Checked<VarId> {
    let unit = &sema.unit;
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
    let text = &item.text;
    let message = format!("'{text}' cannot be reduced");
    let help = "list a variable, or an element or section of an array or pointer variable";
    Err(sema.fail_with_help(item.loc, message, help))
}

pub fn reduction_of(
    sema: &mut Sema,
    omp: &Checker,
    item: &ListItem,
    name: &str,
) -> Checked<Reduction> {
    let var = reduced_variable(sema, item)?;
    let text = &item.text;
    let unit = &sema.unit;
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
        return Err(sema.fail(item.loc, format!("'{text}' cannot be reduced: {problem}")));
    }
    let element = unit.types.plain(unit.types.innermost_element(ty));
    let is_part = unit.as_variable(item.place).is_none();
    Ok(Reduction {
        var,
        section: is_part.then(|| item_extent(sema, item)).transpose()?,
        element,
        operator: reduction_operator(sema, omp, name, element, text, item.loc)?,
        original: None,
        task: false,
    })
}

fn reductions_in_scope<'c>(
    sema: &Sema,
    omp: &'c Checker,
) -> impl Iterator<Item = &'c DeclaredReduction> {
    let innermost_first = omp.reductions.iter().rev();
    innermost_first.filter(|declared| sema.is_open(declared.scope))
}

fn declared_reduction<'c>(
    sema: &Sema,
    omp: &'c Checker,
    name: &str,
    ty: TypeId,
) -> Option<&'c DeclaredReduction> {
    let types = &sema.unit.types;
    (reductions_in_scope(sema, omp))
        .find(|declared| declared.name == name && types.compatible_unqualified(declared.ty, ty))
}

fn reduction_operator(
    sema: &mut Sema,
    omp: &Checker,
    name: &str,
    ty: TypeId,
    item: &str,
    loc: Loc,
) -> Checked<ReductionOperator> {
    if let Some(declared) = declared_reduction(sema, omp, name, ty) {
        return Ok(ReductionOperator::Custom(declared.reducer));
    }
    let types = &sema.unit.types;
    let help = match built_in(name).map(|it| (it, check_operand(types, it, ty))) {
        Some((operator, Ok(()))) if is_machine_type(types, ty) => return Ok(operator),
        Some((operator, Ok(()))) => {
            return Ok(ReductionOperator::Custom(spell_out(
                sema, operator, ty, loc,
            )));
        }
        Some((_, Err(needed))) => format!("'{name}' needs {needed}, or a 'declare reduction'"),
        None => {
            let declared = reductions_in_scope(sema, omp).map(|it| it.name.as_str());
            match nearest(name, declared.chain(["min", "max"])) {
                Some(meant) if meant != name => format!("did you mean '{meant}'?"),
                _ => "declare one with 'declare reduction'".to_owned(),
            }
        }
    };
    let ty = sema.display(ty);
    let message = format!("there is no reduction '{name}' for '{item}' of type '{ty}'");
    Err(sema.fail_with_help(loc, message, help))
}

/// A built-in operator as if `declare reduction` had defined it.
fn spell_out(sema: &mut Sema, operator: ReductionOperator, ty: TypeId, loc: Loc) -> ReducerId {
    use ReductionOperator::*;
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
        Min | Max => extreme_value(sema, ty, operator == Min, loc),
        _ => sema.int(0, TypeId::INT, loc),
    };
    let [combined, identity] = [combined, identity].map(|it| sema.convert(it, ty));
    let reducer = Reducer {
        loc,
        omp_out,
        omp_in,
        combiner: sema.assign(out, combined, loc),
        omp_priv,
        omp_orig,
        initializer: Some(sema.assign(private, identity, loc)),
    };
    sema.unit.directives.add_reducer(reducer)
}

/// The largest or the least value of a real type, before it is converted to that type.
fn extreme_value(sema: &mut Sema, ty: TypeId, is_largest: bool, loc: Loc) -> ExprId {
    let types = &sema.unit.types;
    if types.is_float(ty) {
        let infinity = ExprKind::Float(Bits::new(f64::INFINITY.to_bits().into()));
        let infinity = sema.expr(infinity, TypeId::DOUBLE, loc);
        return match is_largest {
            true => infinity,
            false => sema.unary(UnaryOp::Negate, infinity, loc),
        };
    }
    // Only `_Bool` and the 128-bit types come here.
    match (types.is_signed(ty), is_largest) {
        (true, true) => sema.int(i128::MAX, ty, loc),
        (true, false) => sema.int(i128::MIN, ty, loc),
        (false, _) => sema.int(-i128::from(is_largest), TypeId::INT, loc),
    }
}

pub fn add_reduction(sema: &mut Sema, omp: &mut Checker, name: &str, ty: TypeId, reducer: Reducer) {
    omp.reductions.push(DeclaredReduction {
        scope: sema.scope(),
        name: name.to_owned(),
        ty,
        reducer: sema.unit.directives.add_reducer(reducer),
    });
}

pub fn check_declared_type(
    sema: &mut Sema,
    omp: &Checker,
    name: &str,
    ty: TypeId,
    loc: Loc,
) -> Checked {
    let types = &sema.unit.types;
    let earlier = declared_reduction(sema, omp, name, ty);
    let problem = if ty.is_error() {
        return Err(Reported);
    } else if types.is_array(ty) || types.is_function(ty) || types.is_void(ty) {
        "it is an array, a function or 'void'"
    } else if !ty.qualifiers().is_empty() {
        "it is a qualified type"
    } else if built_in(name).is_some_and(|it| check_operand(types, it, ty).is_ok()) {
        "it has that reduction built in"
    } else if earlier.is_some_and(|earlier| earlier.scope == sema.scope()) {
        "this scope has declared it already"
    } else {
        return Ok(());
    };
    let ty = sema.display(ty);
    let message = format!("cannot declare the reduction '{name}' for '{ty}': {problem}");
    Err(sema.fail(loc, message))
}

/// Checks that an expression uses no variable but these.
pub fn check_own_variables(
    sema: &mut Sema,
    expr: ExprId,
    variables: [VarId; 2],
    names: [&str; 2],
) -> Checked {
    let unit = &sema.unit;
    if let Some(loc) = unit.find_directive(expr) {
        return Err(sema.fail(loc, "a reduction's expressions cannot hold a directive"));
    }
    let mut own: FxHashSet<_> = variables.into_iter().collect();
    unit.walk(expr, |node| {
        own.extend(unit.declared_variable(node));
        true
    });
    let is_foreign = |var| !own.contains(&var) && unit[var].name.is_some();
    if let Some((var, loc)) = unit.find_use(expr, is_foreign) {
        let (name, [first, second]) = (sema.variable_name(var), names);
        let message = format!("only '{first}' and '{second}' can be used here, not '{name}'");
        return Err(sema.fail(loc, message));
    }
    Ok(())
}

pub fn check_initializing_call(
    sema: &mut Sema,
    call: ExprId,
    omp_priv: VarId,
    loc: Loc,
) -> Checked<ExprId> {
    let unit = &sema.unit;
    if !matches!(unit[call].kind, ExprKind::Call { .. }) || !unit.mentions(call, omp_priv) {
        let message = "'initializer' must assign 'omp_priv' or pass its address in a call";
        return Err(sema.fail(loc, message));
    }
    Ok(call)
}

/// Gives `omp_priv` the value of a temporary's initialiser.
pub fn initialize_from(sema: &mut Sema, omp_priv: VarId, temporary: VarId, loc: Loc) -> ExprId {
    let ty = sema.unit[omp_priv].ty;
    let value = match sema.unit[temporary].initializer {
        Some(Initializer::Value(value)) => value,
        _ => {
            let place = sema.expr(ExprKind::Temporary(temporary), ty, loc);
            sema.value(place)
        }
    };
    // Unchecked, as this initialises a structure even if it has const members.
    let target = sema.variable(omp_priv, loc);
    sema.expr(ExprKind::Assign { target, value }, ty, loc)
}
