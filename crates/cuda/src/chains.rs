//! The chains' tables and state on the device.

use std::collections::HashMap;
use std::sync::Arc;

use ozyd_dsp::{Complex32, FilterPlan, Geometry, Resampler};
use ozyd_engine::{BlockWork, ChainEntry, Roster};

use crate::Result;
use crate::abi::{self, Address, Step, WARP};
use crate::arena::{Arena, Region, address};
use crate::fft::{Fft, Ffts};
use crate::receivers::Receivers;

/// The most points that one warp transforms alone.
const WARP_POINTS: usize = 640;
/// More threads would find no butterfly in a transform of that size.
const LARGEST_SMALL_TEAM: usize = 128;
const POINT: usize = size_of::<Complex32>();

struct Filter {
    record: Region,
    /// Of its larger transform.
    points: usize,
    /// Holding the plan keeps its address, which is this filter's key, from being used again.
    plan: Arc<FilterPlan>,
    _tables: (Region, Option<Region>, Arc<Fft>, Option<Arc<Fft>>),
}

struct Chain {
    filter: Arc<Filter>,
    state: Option<Region>,
    spill: Option<Region>,
}

/// The chains of one launch, which have teams of one size.
struct Group {
    table: Region,
    count: usize,
    /// The table starts with those that are being primed.
    priming_count: usize,
    team_size: usize,
    team_points: usize,
}

pub struct Chains {
    arena: Arc<Arena>,
    geometry: Geometry,
    /// In a thread block, where each chain takes only a warp.
    threads: usize,
    resampler_table: Region,
    chains: HashMap<u64, Chain>,
    groups: Vec<Group>,
}

impl Chains {
    pub fn new(arena: &Arc<Arena>, geometry: Geometry, threads: usize) -> Result<Self> {
        let resampler_table = arena.copy_of(Resampler::table())?;
        Ok(Self {
            arena: arena.clone(),
            geometry,
            threads,
            resampler_table,
            chains: HashMap::new(),
            groups: Vec::new(),
        })
    }

    pub fn install(&mut self, roster: &Roster, receivers: &Receivers, ffts: &mut Ffts) -> Result<()> {
        let mut earlier = std::mem::replace(&mut self.chains, HashMap::with_capacity(roster.chains.len()));
        let mut filters: HashMap<_, _> =
            earlier.values().map(|chain| (Arc::as_ptr(&chain.filter.plan), chain.filter.clone())).collect();
        // Those that a warp takes, then those that a thread block takes: the priming ones, the rest, and the most
        // points in shared memory.
        let mut tables = [(Vec::new(), Vec::new(), 0), (Vec::new(), Vec::new(), 0)];
        for entry in &roster.chains {
            let chain = match earlier.remove(&entry.serial) {
                Some(chain) => chain,
                None => self.new_chain(&entry.plan.filter, &mut filters, ffts)?,
            };
            let points = chain.filter.points;
            let by_warp =
                points <= WARP_POINTS && self.threads / WARP * points * POINT <= self.arena.gpu.card.shared_bytes;
            let (priming, rest, most_points) = &mut tables[usize::from(!by_warp)];
            (if entry.is_priming { priming } else { rest }).push(record(entry, &chain, receivers));
            *most_points = (*most_points).max(if chain.spill.is_some() { 0 } else { points });
            self.chains.insert(entry.serial, chain);
        }
        self.groups.clear();
        let team_sizes = [self.small_team(tables[0].0.len() + tables[0].1.len()), abi::MOST_THREADS];
        for ((priming, rest, team_points), team_size) in tables.into_iter().zip(team_sizes) {
            let (priming_count, table) = (priming.len(), [priming, rest].concat());
            if !table.is_empty() {
                let (count, table) = (table.len(), self.arena.copy_of(&table)?);
                self.groups.push(Group { table, count, priming_count, team_size, team_points });
            }
        }
        Ok(())
    }

    /// A warp each, unless launches can give so few `chains` a thread block each and still run them all at once.
    fn small_team(&self, chains: usize) -> usize {
        let share = self.arena.gpu.card.multiprocessors * abi::MOST_THREADS / chains.max(1);
        Some(1 << share.clamp(WARP, LARGEST_SMALL_TEAM).ilog2()).filter(|&team| team >= self.threads).unwrap_or(WARP)
    }

    fn new_chain(
        &self,
        plan: &Arc<FilterPlan>,
        filters: &mut HashMap<*const FilterPlan, Arc<Filter>>,
        ffts: &mut Ffts,
    ) -> Result<Chain> {
        let filter = match filters.get(&Arc::as_ptr(plan)) {
            Some(filter) => filter.clone(),
            None => Arc::new(self.new_filter(plan, ffts)?),
        };
        filters.insert(Arc::as_ptr(plan), filter.clone());
        let (state, spills) = (plan.state_len(), filter.points * POINT > self.arena.gpu.card.shared_bytes);
        Ok(Chain {
            state: (state > 0).then(|| self.arena.zeros::<Complex32>(state)).transpose()?,
            spill: spills.then(|| self.arena.reserve::<Complex32>(filter.points)).transpose()?,
            filter,
        })
    }

    fn new_filter(&self, plan: &Arc<FilterPlan>, ffts: &mut Ffts) -> Result<Filter> {
        let (arena, coarse, sharp) = (&self.arena, &plan.coarse, plan.sharp.as_ref());
        let (weights, coarse_fft) = (arena.copy_of(&coarse.weights)?, ffts.get(arena, coarse.size)?);
        let responses = sharp.map(|sharp| arena.copy_of(&sharp.responses)).transpose()?;
        let sharp_fft = sharp.map(|sharp| ffts.get(arena, sharp.size)).transpose()?;
        let step = plan.resampler.map_or(0, |resampler| resampler.step);
        let record = abi::Filter {
            coarse_fft: coarse_fft.plan,
            sharp_fft: sharp_fft.as_ref().map(|fft| fft.plan).unwrap_or_default(),
            weights: weights.address,
            responses: address(&responses),
            step_whole: (step >> 64) as u64,
            step_fraction: step as u64,
            weight_count: coarse.weights.len() as u32,
            hop: coarse.hop as u32,
            skip: coarse.skip() as u32,
            delay: plan.filter_delay() as u32,
            partitions: sharp.map_or(0, |sharp| sharp.partitions as u32),
            unused: 0,
        };
        Ok(Filter {
            record: arena.copy_of(&[record])?,
            points: coarse_fft.points.max(sharp_fft.as_ref().map_or(0, |fft| fft.points)),
            plan: plan.clone(),
            _tables: (weights, responses, coarse_fft, sharp_fft),
        })
    }

    pub fn silence(&self) -> Result<()> {
        self.chains.values().filter_map(|chain| chain.state.as_ref()).try_for_each(Region::clear)
    }

    pub fn steps(&self, job: &BlockWork<'_>, output: Address) -> impl Iterator<Item = Step> {
        self.groups.iter().map(move |group| {
            let count = if job.only_priming { group.priming_count } else { group.count };
            let chains = abi::Chains {
                chains: group.table.address,
                resampler_table: self.resampler_table.address,
                output,
                block: job.block,
                count: count as u32,
                bins: self.geometry.size as u32,
                bin_step: abi::bin_step(&self.geometry, self.geometry.size),
                team_size: group.team_size as u32,
                team_points: group.team_points as u32,
            };
            let threads = self.threads.max(group.team_size);
            let teams = threads / group.team_size;
            Step::new(chains, count.div_ceil(teams), threads, teams * group.team_points * POINT)
        })
    }
}

fn record(entry: &ChainEntry, chain: &Chain, receivers: &Receivers) -> abi::Chain {
    let tuning = entry.plan.tuning;
    abi::Chain {
        filter: chain.filter.record.address,
        bins: receivers.bins(entry.plan.spec.receiver),
        state: address(&chain.state),
        spill: address(&chain.spill),
        start: tuning.start.0,
        per_block: tuning.per_block.0,
        per_sample: tuning.per_sample.0,
        first_bin: tuning.first_bin as u32,
        output: (entry.output / 2) as u32,
    }
}
