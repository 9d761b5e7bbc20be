//! Constants to more places than a float holds, and the coefficients of Taylor series.

use super::builder::two_to;

/// A number in hexadecimal, with its point after the first digit.
#[derive(Clone, Copy)]
pub struct Constant(&'static str);

pub const HALF_PI: Constant = Constant("1921fb54442d18469898cc51701b839a252049c11");
pub const LN_2: Constant = Constant("0b17217f7d1cf79abc9e3b39803f2f6af");
pub const LN_10: Constant = Constant("24d763776aaa2b05ba95b58ae0b4c28a3");
pub const LOG2_E: Constant = Constant("171547652b82fe1777d0ffda0d23a7d11");
pub const LOG10_E: Constant = Constant("06f2dec549b9438ca9aadd557d699ee19");
pub const ONE_THIRD: Constant = Constant("055555555555555555555555555555555");
pub const TWO_THIRDS: Constant = Constant("0aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa");
/// As many places as the greatest `f64` needs.
pub const TWO_OVER_PI: Constant = Constant(
    "0a2f9836e4e441529fc2757d1f534ddc0db6295993c439041fe5163abdebbc561b7246e3a424dd2e006492eea09d\
     1921cfe1deb1cb129a73ee88235f52ebb4484e99c7026b45f7e413991d639835339f49c845f8bbdf9283b1ff897f\
     fde05980fef2f118b5a0a6d1f6d367ecf27cb09b74f463f669e5fea2d7527bac7ebe5f17b3d0739f78a5292ea6bf\
     b5fb11f8d5d0856033046fc7b6bab",
);

impl Constant {
    /// The bit that is worth 2 to the power of `-place`.
    fn bit(self, place: i32) -> u64 {
        let position = (place + 3) as usize;
        let digit = char::from(self.0.as_bytes()[position / 4]).to_digit(16);
        u64::from(digit.expect("it is hexadecimal") >> (3 - position % 4) & 1)
    }

    /// The `count` bits from the place `first` on, as an integer.
    pub fn digits(self, first: i32, count: i32) -> f64 {
        (first..first + count).fold(0, |bits, place| bits << 1 | self.bit(place)) as f64
    }

    /// Floats that add up to the constant, with so many significant bits each. A short one has an
    /// exact product with a small integer.
    pub fn parts<const N: usize>(self, widths: [i32; N]) -> [f64; N] {
        let mut place = (-3..).find(|&it| self.bit(it) == 1).expect("it is not 0");
        widths.map(|width| {
            place += width;
            self.digits(place - width, width) * two_to(1 - place)
        })
    }
}

pub fn inverse_factorial(n: i32) -> f64 {
    1.0 / (1..=n).map(f64::from).product::<f64>()
}

/// -1 to the power of `n`.
pub fn alternating(n: i32) -> f64 {
    f64::from(1 - n % 2 * 2)
}
