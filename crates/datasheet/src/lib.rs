//! What the engine promises, as measurements that run on any back end: in the tests, and on a user's GPU.

mod agreement;
mod arithmetic;
mod filters;
mod finding;
mod rig;
mod run_up;
mod spectra;
mod timeline;
mod wideband;
#[cfg(test)]
mod workers;

pub use finding::{Finding, db, difference};
pub use rig::{Open, Rig, decoded, noise_frames, open_cpu, open_cpu_using};

/// Why a measurement could not be made.
pub type Failure = Box<dyn std::error::Error + Send + Sync>;
pub type Check = fn(&Rig<'_>) -> Result<Vec<Finding>, Failure>;

/// A tenth of a second's work, to run before trusting a card.
pub const SHORT_CHECK: Check = agreement::short;

/// Lists the checks, and makes each a test of the CPU back end in every instruction set that the processor has.
macro_rules! checks {
    ($($module:ident::$check:ident),* $(,)?) => {
        /// Each with the name of its group.
        pub const CHECKS: &[(&str, Check)] = &[$((stringify!($module), $module::$check)),*];

        #[cfg(test)]
        mod on_the_cpu {
            $(#[test]
            fn $check() {
                super::assert_holds(super::$module::$check);
            })*
        }
    };
}

checks![
    filters::tones_in_and_out_of_band,
    filters::tones_through_random_filters,
    filters::a_tone_swept_across_the_input,
    wideband::a_sine_from_a_fast_adc,
    wideband::real_noise_against_the_reference,
    timeline::a_pulse_at_every_rate,
    timeline::phase_after_a_year,
    timeline::however_the_input_is_cut,
    timeline::chains_that_come_and_go,
    run_up::chains_primed_from_the_ring,
    run_up::a_change_of_back_end,
    spectra::tones_anywhere_in_a_bin,
    spectra::every_sample_counts,
    spectra::rows_against_the_reference,
    arithmetic::expressions_against_plain_arithmetic,
    arithmetic::a_matched_weight,
    arithmetic::headphone_frames,
    agreement::chains_against_the_reference,
    agreement::every_sample_format,
    agreement::against_the_cpu,
];

#[cfg(test)]
fn assert_holds(check: Check) {
    for set in ozyd_engine::InstructionSet::available() {
        let findings = check(&Rig::new(&open_cpu_using(set), ozyd_dsp::Latency::Normal)).unwrap();
        assert!(!findings.is_empty());
        findings.iter().for_each(|finding| println!("{}: {finding}", set.name()));
        assert!(findings.iter().all(Finding::holds));
    }
}
