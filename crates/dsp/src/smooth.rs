//! Transform sizes: numbers with no prime factor above 5.

pub fn is_smooth(mut n: usize) -> bool {
    for prime in [2, 3, 5] {
        while n > 0 && n.is_multiple_of(prime) {
            n /= prime;
        }
    }
    n == 1
}

/// Every smooth number up to `limit`, ascending.
pub fn up_to(limit: usize) -> Vec<usize> {
    let multiples = move |start: usize, prime: usize| {
        std::iter::successors(Some(start), move |n| n.checked_mul(prime)).take_while(move |&n| n <= limit)
    };
    let mut all: Vec<_> = multiples(1, 2).flat_map(|n| multiples(n, 3)).flat_map(|n| multiples(n, 5)).collect();
    all.sort_unstable();
    all
}

pub fn at_least(n: usize) -> usize {
    up_to(2 * n.max(1)).into_iter().find(|&size| size >= n).expect("a power of two lies in every octave")
}

/// The factors of smooth `n` that are closest to each other, the smaller first. Where a nearby pair are both
/// multiples of a higher power of two, up to 16, they win: their rows start on whole memory sectors.
pub fn split(n: usize) -> (usize, usize) {
    let factors = up_to(n.isqrt()).into_iter().filter(|&a| n.is_multiple_of(a));
    let evenness = |a: usize| a.trailing_zeros().min((n / a).trailing_zeros()).min(4);
    let small = factors
        .max_by_key(|&a| (2 * a >= n.isqrt()).then(|| evenness(a)).map_or((0, a), |even| (even, a)))
        .unwrap_or(1);
    (small, n / small)
}

pub fn gcd(a: usize, b: usize) -> usize {
    if b == 0 { a } else { gcd(b, a % b) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_list_and_the_test_agree() {
        assert_eq!(up_to(5000), (1..=5000).filter(|&n| is_smooth(n)).collect::<Vec<_>>());
        assert_eq!(at_least(126), 128);
        assert_eq!(split(819_200), (800, 1024));
    }
}
