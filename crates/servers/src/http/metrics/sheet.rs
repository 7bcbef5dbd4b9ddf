//! The metrics of one scrape. It is filled anew each time, so it never holds a source or a server that has gone.

use std::fmt::{self, Debug};

use prometheus_client::encoding::{EncodeMetric, MetricEncoder, prometheus_text};
use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::metrics::{MetricType, TypedMetric};
use prometheus_client::registry::{Metric, Registry};

pub type Labels = Vec<(&'static str, String)>;

pub fn labels<const N: usize>(pairs: [(&'static str, &str); N]) -> Labels {
    pairs.map(|(key, value)| (key, value.into())).into()
}

pub struct Sheet(Registry);

#[derive(Debug)]
struct Family<M>(Vec<(Labels, M)>);

impl Sheet {
    pub fn new() -> Self {
        Self(Registry::with_prefix("ozyd"))
    }

    /// Its name gets `_total`.
    pub fn counter(&mut self, name: &str, help: &str, values: impl IntoIterator<Item = (Labels, u64)>) {
        self.add(name, help, values.into_iter().map(|(labels, value)| (labels, ConstCounter::new(value))).collect());
    }

    pub fn gauge(&mut self, name: &str, help: &str, values: impl IntoIterator<Item = (Labels, f64)>) {
        self.add(name, help, values.into_iter().map(|(labels, value)| (labels, ConstGauge::new(value))).collect());
    }

    pub fn add<M: Metric + TypedMetric>(&mut self, name: &str, help: &str, members: Vec<(Labels, M)>) {
        self.0.register(name, help, Family(members));
    }

    pub fn to_text(&self) -> String {
        let mut text = String::new();
        prometheus_text::encode(&mut text, &self.0).expect("a string takes everything");
        text
    }
}

impl<M: EncodeMetric + TypedMetric> EncodeMetric for Family<M> {
    fn encode(&self, mut encoder: MetricEncoder) -> fmt::Result {
        self.0.iter().try_for_each(|(labels, member)| member.encode(encoder.encode_family(labels)?))
    }

    fn metric_type(&self) -> MetricType {
        M::TYPE
    }

    fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
