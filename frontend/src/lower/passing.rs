//! Turns operands into the scalars that the calling convention wants, and back.

use cranelift_codegen::ir::types::{F128, I128};
use cranelift_codegen::ir::{InstBuilder, Value};
use forklift_codegen::Access;
use smallvec::{SmallVec, smallvec};

use super::call::Argument;
use super::{Address, FunctionLowerer, Operand, Place, Repr, UnitLowerer};
use crate::ast::FunctionId;
use crate::target::Stub;
use crate::target::abi::{Convention, Extra, Passing, Piece, Returning};
use crate::types::TypeId;

impl UnitLowerer<'_> {
    pub(super) fn convention(
        &mut self,
        result: TypeId,
        arguments: impl IntoIterator<Item = TypeId>,
        extra: Extra,
    ) -> Convention {
        let result = self.shape(result);
        let shapes = arguments.into_iter().map(|ty| self.shape(ty));
        let shapes: SmallVec<[_; 4]> = shapes.collect();
        self.target.convention(&result, &shapes, extra)
    }

    /// The convention of a function as it is defined, or else as it is declared.
    pub(super) fn definition_convention(&mut self, id: FunctionId) -> Convention {
        let unit = self.unit;
        let result = self.result_type(unit[id].ty);
        let Some(body) = &unit[id].body else {
            let signature = unit.types.signature(unit[id].ty);
            let parameters = signature.iter().flat_map(|it| &it.parameters);
            return self.convention(result, parameters.copied(), Extra::Nothing);
        };
        let extra = if body.calls_va_start {
            Extra::SpareRegisters
        } else {
            Extra::Nothing
        };
        let parameters = body.parameters.iter().map(|&var| unit[var].ty);
        self.convention(result, parameters, extra)
    }

    pub(super) fn result_type(&self, function: TypeId) -> TypeId {
        let signature = self.unit.types.signature(function);
        signature.map_or(TypeId::VOID, |it| it.result.unqualified())
    }
}

impl FunctionLowerer<'_, '_> {
    /// The value of each piece of an operand.
    pub fn split(&mut self, value: Operand, ty: TypeId, pieces: &[Piece]) -> SmallVec<[Value; 2]> {
        match (value, pieces) {
            (_, []) => SmallVec::new(),
            (Operand::Scalar(value), [_]) => smallvec![value],
            (Operand::Scalar(value), [_, _]) => {
                let bits = self.bitcast(value, I128);
                let (low, high) = self.builder.ins().isplit(bits);
                smallvec![low, high]
            }
            (Operand::Complex(real, imaginary), [piece, _]) if piece.ty == self.type_of(real) => {
                smallvec![real, imaginary]
            }
            _ => {
                let address = self.spill(value, ty);
                let read = |piece: &Piece| {
                    let from = address.plus(piece.offset.into());
                    if piece.ty.is_int() {
                        self.read_bytes(piece.ty, from, piece.size.into(), Access::ANY)
                    } else {
                        self.read(piece.ty, from, Access::ANY)
                    }
                };
                pieces.iter().map(read).collect()
            }
        }
    }

    /// The operand whose pieces are among `values`.
    fn join(&mut self, ty: TypeId, pieces: &[Piece], values: &[Value]) -> Operand {
        match (self.repr(ty), pieces) {
            (Repr::Void, _) => Operand::Void,
            (Repr::Scalar(_), [only]) => Operand::Scalar(values[only.index]),
            (Repr::Scalar(scalar), [low, high]) => {
                let (low, high) = (values[low.index], values[high.index]);
                let bits = self.builder.ins().iconcat(low, high);
                Operand::Scalar(self.bitcast(bits, scalar))
            }
            (Repr::Complex(part), [real, imaginary]) if real.ty == part => {
                Operand::Complex(values[real.index], values[imaginary.index])
            }
            _ => {
                // A temporary is a whole number of words, so the last piece cannot overrun it.
                let address = self.new_temporary(ty);
                for piece in pieces {
                    let to = address.plus(piece.offset.into());
                    self.write(values[piece.index], to, Access::ANY);
                }
                self.operand_at(address, ty)
            }
        }
    }

    /// The value that the calling convention has left at an address.
    pub fn operand_at(&mut self, address: Address, ty: TypeId) -> Operand {
        self.load(Place::in_memory(address, ty.unqualified()))
    }

    /// Puts an argument in its places among the values of a call.
    pub fn pass_argument(&mut self, passing: &Passing, argument: Argument, values: &mut [Value]) {
        let Argument { value, ty } = argument;
        let (index, address) = match *passing {
            Passing::Pieces(ref pieces) => {
                for (piece, value) in pieces.iter().zip(self.split(value, ty, pieces)) {
                    values[piece.index] = value;
                }
                return;
            }
            Passing::Copied(index) if self.fixed_size(ty).is_multiple_of(8) => {
                (index, self.spill(value, ty))
            }
            Passing::Copied(index) | Passing::Reference(index) => (index, self.copy_of(value, ty)),
        };
        values[index] = self.pointer(address);
    }

    pub fn receive_argument(&mut self, passing: &Passing, ty: TypeId, values: &[Value]) -> Operand {
        match *passing {
            Passing::Pieces(ref pieces) => self.join(ty, pieces, values),
            Passing::Copied(index) | Passing::Reference(index) => {
                let address = self.lasting_address(values[index]);
                self.operand_at(address, ty)
            }
        }
    }

    /// The result of the call just made, unless it is returned in memory.
    pub fn receive_result(&mut self, how: &Returning, ty: TypeId, values: &[Value]) -> Operand {
        match how {
            Returning::Pieces(pieces) => self.join(ty, pieces, values),
            Returning::X87(count) => {
                let pieces = (0..*count).map(|index| Piece {
                    offset: 16 * index as u32,
                    size: 16,
                    ty: F128,
                    index,
                });
                let pieces: SmallVec<[_; 2]> = pieces.collect();
                let values = pieces.iter().map(|_| self.stub_value(Stub::X87Pop, &[]));
                let values: SmallVec<[_; 2]> = values.collect();
                self.join(ty, &pieces, &values)
            }
            Returning::Memory => Operand::Void,
        }
    }
}
