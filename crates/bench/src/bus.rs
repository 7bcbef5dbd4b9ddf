//! The time that bytes take to a kernel and back, by each route.

use ozyd_cuda::probe::{Bus, Route};

use crate::figure::percentile;
use crate::{Figure, Machine, Result};

const RUNS: usize = 1000;

pub fn routes(machine: &Machine) -> Result<Vec<Figure>> {
    let Some(gpu) = &machine.gpu else { return Ok(Vec::new()) };
    let bus = Bus::new(gpu)?;
    let routes = [(Route::Copy, "copy", "µs copied"), (Route::Mapped, "mapped", "µs mapped")];
    let resident = gpu.card.allows_resident_kernel().ok().map(|()| (Route::Resident, "resident", "µs resident"));
    let measure = |bytes: usize| {
        let mut figure = Figure::new(&gpu.card.name, format!("{bytes} B"));
        for (route, name, unit) in routes.into_iter().chain(resident) {
            figure =
                figure.with(name, percentile(&mut bus.round_trips(route, bytes, RUNS)?, 0.5).as_secs_f64() * 1e6, unit);
        }
        Ok(figure)
    };
    (3..=10).map(|power| 4usize.pow(power)).map(measure).collect()
}
