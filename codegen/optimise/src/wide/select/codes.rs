//! iced-x86 has a name for each size and form of an instruction. These macros pick one by type.

/// The 128-bit or the 256-bit form of an instruction with two sources.
macro_rules! packed {
    ($name:ident, $ty:expr $(, $suffix:ident)?) => {
        pastey::paste! {
            match $ty.bits() {
                256 => iced_x86::Code::[<VEX_ $name _ymm_ymm_ymmm256 $($suffix)?>],
                _ => iced_x86::Code::[<VEX_ $name _xmm_xmm_xmmm128 $($suffix)?>],
            }
        }
    };
}

/// The same, with one source.
macro_rules! packed_unary {
    ($name:ident, $ty:expr $(, $suffix:ident)?) => {
        pastey::paste! {
            match $ty.bits() {
                256 => iced_x86::Code::[<VEX_ $name _ymm_ymmm256 $($suffix)?>],
                _ => iced_x86::Code::[<VEX_ $name _xmm_xmmm128 $($suffix)?>],
            }
        }
    };
}

/// The form for the integer lanes of a type, among those that exist.
macro_rules! by_lane {
    ($form:ident, $name:ident, $ty:expr, $($bits:literal $letter:ident),*) => {
        pastey::paste! {
            match $ty.lane_bits() {
                $($bits => Some($form!([<$name $letter>], $ty)),)*
                _ => None,
            }
        }
    };
}

/// The form for a scalar or a vector of floats.
macro_rules! float {
    ($name:ident, $ty:expr $(, $suffix:ident)?) => {
        pastey::paste! {
            match ($ty.is_vector(), $ty.lane_bits()) {
                (false, 32) => iced_x86::Code::[<VEX_ $name ss_xmm_xmm_xmmm32 $($suffix)?>],
                (false, _) => iced_x86::Code::[<VEX_ $name sd_xmm_xmm_xmmm64 $($suffix)?>],
                (true, 32) => packed!([<$name ps>], $ty $(, $suffix)?),
                (true, _) => packed!([<$name pd>], $ty $(, $suffix)?),
            }
        }
    };
}

/// The 64-bit form, or for a narrower integer the 32-bit one. A width follows each part of the name.
macro_rules! sized {
    ($ty:expr, $($part:ident)* $(; $rest:ident)?) => {
        pastey::paste! {
            match $ty.bits() {
                64 => iced_x86::Code::[<$($part 64)* $($rest)?>],
                _ => iced_x86::Code::[<$($part 32)* $($rest)?>],
            }
        }
    };
}

/// The form for a [`Condition`](crate::wide::machine::Condition).
macro_rules! conditional {
    ($name:ident, $condition:expr, $operands:ident) => {
        conditional!(@ $name, $condition, $operands, Below b, AboveOrEqual ae, Equal e, NotEqual ne,
            BelowOrEqual be, Above a, Parity p, NoParity np, Less l, GreaterOrEqual ge,
            LessOrEqual le, Greater g)
    };
    (@ $name:ident, $condition:expr, $operands:ident, $($variant:ident $letters:ident),*) => {
        pastey::paste! {
            match $condition {
                $(Condition::$variant => iced_x86::Code::[<$name $letters $operands>],)*
            }
        }
    };
}
