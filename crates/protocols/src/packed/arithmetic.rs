//! An adaptive binary arithmetic coder for small signed numbers.

/// Chances are in 4096ths, and each decision moves its own by a 32nd of the way.
const CHANCE_BITS: u32 = 12;
const ADAPT_SHIFT: u32 = 5;
/// Whether it is zero, its sign, and whether its size is over 1, 2 and so on. The last serves all larger sizes.
const DECISIONS: usize = 12;

/// The chance of a yes, for each decision about one kind of number.
#[derive(Clone, Copy)]
pub struct Model([u32; DECISIONS]);

impl Default for Model {
    fn default() -> Self {
        Self([1 << (CHANCE_BITS - 1); DECISIONS])
    }
}

/// The interval that the decisions so far have left.
pub struct Coder<'a> {
    low: u32,
    high: u32,
    out: &'a mut Vec<u8>,
}

impl<'a> Coder<'a> {
    pub fn new(out: &'a mut Vec<u8>) -> Self {
        Self { low: 0, high: u32::MAX, out }
    }

    pub fn put(&mut self, Model(chances): &mut Model, number: i32) {
        if self.decide(&mut chances[0], number != 0) {
            self.decide(&mut chances[1], number < 0);
            let mut size = 1;
            while self.decide(&mut chances[(size + 1).min(DECISIONS - 1)], number.unsigned_abs() as usize > size) {
                size += 1;
            }
        }
    }

    /// The reader takes bytes past the end as 255, so one more is enough to stay within the interval.
    pub fn finish(self) {
        self.out.push((self.low >> 24) as u8);
    }

    fn decide(&mut self, chance: &mut u32, yes: bool) -> bool {
        let middle = self.low + ((self.high - self.low) >> CHANCE_BITS) * *chance;
        if yes {
            (self.high, *chance) = (middle, *chance + (((1 << CHANCE_BITS) - *chance) >> ADAPT_SHIFT));
        } else {
            (self.low, *chance) = (middle + 1, *chance - (*chance >> ADAPT_SHIFT));
        }
        while self.low >> 24 == self.high >> 24 {
            self.out.push((self.low >> 24) as u8);
            (self.low, self.high) = (self.low << 8, self.high << 8 | 0xff);
        }
        yes
    }
}
