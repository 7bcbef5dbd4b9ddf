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

/// The passes of a transform of `size`, in the order of `choices`: the fewest, and of those the most even.
pub fn radices(size: usize, choices: &[usize]) -> Vec<usize> {
    fn search(size: usize, choices: &[usize]) -> Option<Vec<usize>> {
        if size == 1 {
            return Some(Vec::new());
        }
        let with = |(n, &radix): (usize, &usize)| Some([vec![radix], search(size / radix, &choices[n..])?].concat());
        let options = choices.iter().enumerate().filter(|&(_, &radix)| size.is_multiple_of(radix)).filter_map(with);
        options.min_by_key(|radices| (radices.len(), radices.iter().sum::<usize>()))
    }
    search(size, choices).expect("a size with no prime factor above 5")
}

/// Where each bin ends up after passes that decimate in frequency, in place.
pub fn digits_reversed(radices: &[usize]) -> impl Iterator<Item = usize> {
    let reverse = |(rest, place): (usize, usize), radix: &usize| (rest / radix, place * radix + rest % radix);
    (0..radices.iter().product()).map(move |bin| radices.iter().fold((bin, 0), reverse).1)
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
