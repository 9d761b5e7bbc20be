//! Evaluates the formula of an intrinsic, emitting CLIF for whatever is not a constant.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{I8X16, I64, INVALID};
use cranelift_codegen::ir::{AbiParam, InstBuilder, Opcode, Signature, Type, Value};
use cranelift_codegen::isa::CallConv;
use forklift_codegen::Access;

use super::FunctionLowerer;
use super::term::{self, Term};
use crate::intrinsics::{Formula, Helper, Intrinsic, Kind, Width};
use crate::lower::Address;

/// The result of an intrinsic, or of one half of it, in the type that its signature gives.
pub(super) fn intrinsic(
    lowerer: &mut FunctionLowerer,
    intrinsic: Intrinsic,
    operands: &[Term],
    half: usize,
) -> Term {
    let signature = intrinsic.signature();
    let mut variables = vec![("half", Term::Number(half as i128))];
    variables.extend(signature.family.map(|it| ("$", Term::Type(it.clif_type()))));
    let mut names = ["a", "b", "c", "d"].into_iter();
    for (&operand, kind) in operands.iter().zip(signature.parameters) {
        let (name, term) = match (kind, operand) {
            (Kind::Immediate { .. }, _) => (Some("k"), operand),
            (_, Term::Halves(_)) => (names.next(), operand),
            _ => (
                names.next(),
                Term::Value(operand.convert(lowerer, kind.clif_type())),
            ),
        };
        variables.extend(name.zip(Some(term)));
    }
    let mut evaluator = Evaluator {
        lowerer,
        operands,
        variables,
    };
    let result = evaluator.term(intrinsic.formula());
    match signature.result {
        Kind::Void => Term::Void,
        kind => Term::Value(result.convert(lowerer, kind.clif_type())),
    }
}

struct Evaluator<'e, 'f, 'u> {
    lowerer: &'e mut FunctionLowerer<'f, 'u>,
    operands: &'e [Term],
    /// Innermost last.
    variables: Vec<(&'static str, Term)>,
}

impl Evaluator<'_, '_, '_> {
    fn term(&mut self, formula: &Formula) -> Term {
        match formula {
            &Formula::Number(number) => Term::Number(number),
            Formula::Name(name) => self.variable(name),
            Formula::Code(_) => Term::Void,
            Formula::Negate(operand) => match self.term(operand) {
                Term::Number(number) => Term::Number(-number),
                term if term.ty(self.lowerer).lane_type().is_float() => {
                    term::instruction(self.lowerer, Opcode::Fneg, &[term])
                }
                term => term::instruction(self.lowerer, Opcode::Ineg, &[term]),
            },
            Formula::Complement(operand) => {
                let operand = self.term(operand);
                term::instruction(self.lowerer, Opcode::Bnot, &[operand])
            }
            Formula::Binary(operator, operands) => {
                let [a, b] = operands.each_ref().map(|it| self.term(it));
                term::binary(self.lowerer, *operator, a, b)
            }
            Formula::Conditional(parts) => match self.term(&parts[0]) {
                Term::Number(0) => self.term(&parts[2]),
                Term::Number(_) => self.term(&parts[1]),
                condition => {
                    let (a, b) = (self.term(&parts[1]), self.term(&parts[2]));
                    let condition = condition.value(self.lowerer);
                    Term::Value(term::select(self.lowerer, condition, a, b))
                }
            },
            Formula::Call(name, arguments) => self.call(name, arguments),
        }
    }

    fn variable(&self, name: &str) -> Term {
        match self.variables.iter().rfind(|it| it.0 == name) {
            Some(&(_, term)) => term,
            None if name == "has_ssse3" => {
                Term::Number(self.lowerer.extensions.has("ssse3").into())
            }
            None => Term::Type(type_named(name).expect("the formula has this variable")),
        }
    }

    fn with_variables(
        &mut self,
        variables: impl IntoIterator<Item = (&'static str, Term)>,
        formula: &Formula,
    ) -> Term {
        let outer = self.variables.len();
        self.variables.extend(variables);
        let result = self.term(formula);
        self.variables.truncate(outer);
        result
    }

    /// The value of `formula` for each lane of `ty`.
    fn per_lane(&mut self, ty: Type, formula: &Formula) -> Vec<Term> {
        let count = i128::from(ty.lane_count());
        let variables = |index| [("i", Term::Number(index)), ("n", Term::Number(count))];
        (0..count)
            .map(|index| self.with_variables(variables(index), formula))
            .collect()
    }

    /// A call, some of whose arguments may be evaluated many times or not at all.
    fn call(&mut self, name: &str, arguments: &[Formula]) -> Term {
        match (name, arguments) {
            ("pick", [a, b, index]) => {
                let [a, b] = [a, b].map(|it| self.term(it));
                let indices = self.per_lane(a.ty(self.lowerer), index);
                Term::Value(shuffle(self.lowerer, a, b, &indices))
            }
            ("build" | "each", [ty, lane]) => {
                let ty = self.term(ty).ty(self.lowerer);
                let lanes = self.per_lane(ty, lane).into_iter();
                if name == "each" {
                    return Term::Void;
                }
                let lanes: Vec<_> = lanes
                    .map(|it| it.convert(self.lowerer, ty.lane_type()))
                    .collect();
                Term::Value(term::vector(self.lowerer, ty, &lanes))
            }
            ("machine" | "effect", [Formula::Code(code), result, operands @ ..]) => {
                let byte = |word| {
                    u8::from_str_radix(word, 16)
                        .unwrap_or_else(|_| self.variable(word).number() as u8)
                };
                let code: Vec<_> = code.split_whitespace().map(byte).collect();
                let result = self.term(result).ty(self.lowerer);
                let operands: Vec<_> = operands
                    .iter()
                    .map(|it| self.term(it).value(self.lowerer))
                    .collect();
                call_machine_code(self.lowerer, &code, &operands, result, name == "machine")
            }
            _ => {
                let terms: Vec<_> = arguments.iter().map(|it| self.term(it)).collect();
                self.apply(name, &terms)
            }
        }
    }

    fn apply(&mut self, name: &str, terms: &[Term]) -> Term {
        if let Some(helper) = Helper::named(name) {
            let variables = helper.parameters().zip(terms.iter().copied());
            return self.with_variables(variables, helper.formula());
        }
        if let Some(callee) = Intrinsic::named(name) {
            return intrinsic(self.lowerer, callee, terms, 0);
        }
        if let ("argument", &[index]) = (name, terms) {
            return self.operands[index.number().rem_euclid(self.operands.len() as i128) as usize];
        }
        primitive(self.lowerer, name, terms)
    }
}

fn type_named(name: &str) -> Option<Type> {
    Kind::named(name, Width::Xmm).map(Kind::clif_type)
}

fn primitive(lowerer: &mut FunctionLowerer, name: &str, terms: &[Term]) -> Term {
    let ty = terms.first().map_or(INVALID, |first| first.ty(lowerer));
    let address = |lowerer: &mut FunctionLowerer, base: Term, offset: Term| {
        Address::of(base.value(lowerer)).plus(offset.number() as u64)
    };
    Term::Value(match (name, terms) {
        ("bits", _) => return Term::Number(ty.lane_bits().into()),
        ("lane", _) => return Term::Type(ty.lane_type()),
        ("then", &[_, result]) => return result,
        ("lo" | "hi", &[Term::Halves(halves)]) => halves[usize::from(name == "hi")],
        ("lo", &[whole]) => return whole,
        ("like", &[_, x]) => x.convert(lowerer, ty),
        ("ints", &[x]) => x.convert(lowerer, ty.as_int()),
        ("insert", &[vector, lane, index]) => {
            let (vector, lane) = (vector.value(lowerer), lane.convert(lowerer, ty.lane_type()));
            lowerer
                .builder
                .ins()
                .insertlane(vector, lane, index.number() as u8)
        }
        ("below", &[a, b]) => {
            let [a, b] = term::unify(lowerer, a, b);
            lowerer.builder.ins().icmp(IntCC::UnsignedLessThan, a, b)
        }
        ("unordered", &[a, b]) => {
            let [a, b] = term::unify(lowerer, a, b);
            lowerer.compare_floats(FloatCC::Unordered, a, b)
        }
        ("load", &[_, base, offset]) => {
            let address = address(lowerer, base, offset);
            lowerer.read(ty, address, Access::ANY)
        }
        ("store", &[base, offset, value]) => {
            let (address, value) = (address(lowerer, base, offset), value.value(lowerer));
            lowerer.write(value, address, Access::ANY);
            return Term::Void;
        }
        ("spare", []) => {
            let slot = lowerer.new_slot(8, 8);
            lowerer.builder.ins().stack_addr(I64, slot, 0)
        }
        (_, &[x]) if let Some(ty) = type_named(name) => x.convert(lowerer, ty),
        _ => {
            let opcode = name.parse().expect("the formula names an instruction");
            return term::instruction(lowerer, opcode, terms);
        }
    })
}

/// The lanes that `indices` name, among those of `a` and then those of `b`.
fn shuffle(lowerer: &mut FunctionLowerer, a: Term, b: Term, indices: &[Term]) -> Value {
    let (ty, size) = (a.ty(lowerer), 16 / indices.len());
    let bytes = |index: &Term| {
        let first = index.number() as usize * size;
        (first..first + size).map(|byte| byte as u8)
    };
    let mask: Vec<u8> = indices.iter().flat_map(bytes).collect();
    let mask = lowerer.builder.func.dfg.immediates.push(mask.into());
    let [a, b] = [a, b].map(|it| it.convert(lowerer, I8X16));
    let picked = lowerer.builder.ins().shuffle(a, b, mask);
    lowerer.bitcast(picked, ty)
}

/// Runs instructions that CLIF lacks. Their operands and result are where System V puts them.
fn call_machine_code(
    lowerer: &mut FunctionLowerer,
    code: &[u8],
    operands: &[Value],
    result: Type,
    is_pure: bool,
) -> Term {
    let parameter = |&operand: &Value| AbiParam::new(lowerer.type_of(operand));
    let mut signature = Signature::new(CallConv::SystemV);
    signature.params.extend(operands.iter().map(parameter));
    signature
        .returns
        .extend((result != INVALID).then(|| AbiParam::new(result)));
    let id = lowerer
        .parent
        .instruction_stub(code, &signature, is_pure, lowerer.loc);
    let callee = lowerer.function_ref(id);
    let call = lowerer.builder.ins().call(callee, operands);
    let result = lowerer.builder.inst_results(call).first();
    result.map_or(Term::Void, |&value| Term::Value(value))
}
