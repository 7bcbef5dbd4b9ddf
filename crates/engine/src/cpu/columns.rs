//! The first step of a forward transform: an FFT down every column of a matrix, a twiddle, and a transposition.
//!
//! It leaves *strips*: eight rows side by side, a line to a column.

use ozyd_dsp::{Complex32, narrowed};

use super::fft::{Direction, LineFft};
use super::simd::{Buffer, InstructionSet, LINE, Lanes, Line, Twiddle, Vector, dispatch, zeros};

pub const MOST_STRIPS: usize = 64;
/// The lines of each row that are fetched together, as a tile.
const WIDTH: usize = 4;
const TILE_COLUMNS: usize = WIDTH * LINE;

pub struct Columns {
    set: InstructionSet,
    fft: LineFft,
    row_len: usize,
    /// Where `fft` leaves the rows of each strip. The last strip is filled up with rows that nobody reads.
    places: Vec<[u32; LINE]>,
    /// A point's twiddle is its row's ramp, times that of the start of its line.
    ramps: Buffer<[Line; LINE]>,
    starts: Vec<[Twiddle; LINE]>,
}

impl Columns {
    pub fn new(set: InstructionSet, rows: usize, row_len: usize) -> Self {
        let (fft, strips) = (LineFft::new(rows, Direction::Forward), rows.div_ceil(LINE));
        let root =
            |strip: usize, lane: usize, column| Direction::Forward.root((strip * LINE + lane) * column, rows * row_len);
        let places = (0..strips).map(|strip| std::array::from_fn(|lane| fft.places()[(strip * LINE + lane) % rows]));
        let mut ramps: Buffer<[Line; LINE]> = zeros(strips);
        for (strip, ramps) in ramps.iter_mut().enumerate() {
            *ramps = std::array::from_fn(|lane| std::array::from_fn(|column| narrowed(root(strip, lane, column))));
        }
        let starts = (0..row_len).step_by(LINE).flat_map(|column| {
            (0..strips).map(move |strip| std::array::from_fn(|lane| root(strip, lane, column).into()))
        });
        Self { set, row_len, places: places.collect(), ramps, starts: starts.collect(), fft }
    }

    /// Lines from one strip to the next: a row's whole lines of columns, and one to set the strips apart in the cache.
    pub fn pitch(&self) -> usize {
        self.row_len.next_multiple_of(LINE) + 1
    }

    /// Working memory for one part.
    pub fn tile(&self) -> Buffer<Line> {
        zeros(WIDTH * (self.fft.places().len() + 1))
    }

    /// Fills `output` from the points of `ring` from `start` on, in a part for each of `tiles`, which run at once.
    pub fn run(&self, ring: &[Complex32], start: usize, output: &mut [Line], tiles: &mut [Buffer<Line>]) {
        let mut strips = output.chunks_mut(self.pitch()).map(|strip| strip.as_chunks_mut().0);
        let strips = std::array::from_fn(|_| strips.next().unwrap_or_default());
        Part { columns: self, ring, start, first: 0, strips }.share(tiles);
    }
}

/// The lines of columns from `first`, as far as `strips` reach.
struct Part<'a> {
    columns: &'a Columns,
    ring: &'a [Complex32],
    start: usize,
    first: usize,
    strips: [&'a mut [[Line; LINE]]; MOST_STRIPS],
}

impl Part<'_> {
    fn share(mut self, tiles: &mut [Buffer<Line>]) {
        if let [tile] = tiles {
            return dispatch!(self.columns.set, |simd| self.run(simd, tile));
        }
        let middle = self.strips[0].len() * (tiles.len() / 2) / tiles.len() / WIDTH * WIDTH;
        let strips = self.strips.each_mut().map(|strip| strip.split_off_mut(middle..).unwrap_or_default());
        let (right, tiles) = (Part { first: self.first + middle, strips, ..self }, tiles.split_at_mut(tiles.len() / 2));
        rayon::join(|| self.share(tiles.0), || right.share(tiles.1));
    }

    #[inline(always)]
    fn run<S: Lanes>(&mut self, simd: S, tile: &mut [Line]) {
        let Columns { fft, places, ramps, starts, .. } = self.columns;
        let len = self.strips[0].len();
        for done in (0..len).step_by(WIDTH) {
            self.fetch((self.first + done) * LINE, tile);
            for (at, lines) in (done..len).zip(tile.chunks_mut(tile.len() / WIDTH)) {
                fft.in_place(simd, lines);
                let twiddles = ramps.iter().zip(&starts[(self.first + at) * places.len()..]);
                for ((strip, places), (ramps, starts)) in self.strips.iter_mut().zip(places).zip(twiddles) {
                    for part in 0..Vector::<S>::PARTS {
                        let mut rows = [Vector::splat(simd, Complex32::ZERO); LINE];
                        for (lane, row) in rows.iter_mut().enumerate() {
                            let bins = Vector::load_part(simd, &lines[places[lane] as usize], part);
                            *row = (Vector::load_part(simd, &ramps[lane], part) * bins).turned(&starts[lane]);
                        }
                        Vector::store_transposed(rows, &mut strip[at][part * Vector::<S>::LEN..]);
                    }
                }
            }
        }
    }

    /// Copies each line of columns from `column` into a sequence of its own. Columns past a row's end are never read.
    #[inline(always)]
    fn fetch(&self, column: usize, tile: &mut [Line]) {
        let (ring, row_len, pitch) = (self.ring, self.columns.row_len, tile.len() / WIDTH);
        let mut position = (self.start + column) % ring.len();
        for row in 0..pitch - 1 {
            let wrapped: [Complex32; TILE_COLUMNS];
            let points = match ring[position..].first_chunk::<TILE_COLUMNS>() {
                Some(points) => points,
                None => {
                    wrapped = std::array::from_fn(|i| ring[(position + i) % ring.len()]);
                    &wrapped
                }
            };
            for (number, line) in points.as_chunks().0.iter().enumerate() {
                tile[number * pitch + row] = *line;
            }
            position += row_len;
            if position >= ring.len() {
                position -= ring.len();
            }
        }
    }
}
