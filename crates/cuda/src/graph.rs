//! A block's launches as one CUDA graph, which costs the host about half as much.
//!
//! A graph is a line of kernel nodes. Every block has new parameters, so each launch first writes its steps into them.

use std::ptr;

use cust::sys;

use crate::abi::{self, Step};
use crate::driver::Doing;
use crate::stream::Stream;
use crate::{Gpu, Result};

const MAKING: &str = "to make a graph";

pub struct Graph {
    graph: sys::CUgraph,
    nodes: Vec<sys::CUgraphNode>,
    executable: sys::CUgraphExec,
}

// SAFETY: its handles are valid on any thread whose context is current.
unsafe impl Send for Graph {}

impl Graph {
    pub fn new(gpu: &Gpu, steps: usize) -> Result<Self> {
        let mut new = Self { graph: ptr::null_mut(), nodes: Vec::new(), executable: ptr::null_mut() };
        let stand_in = Step::new(abi::Copy::default(), 1, 1, 0);
        // SAFETY: each pointer outlives its call, and the driver copies the parameters.
        unsafe {
            sys::cuGraphCreate(&mut new.graph, 0).doing(MAKING)?;
            for count in 0..steps {
                let (mut node, before) = (ptr::null_mut(), &new.nodes[count.saturating_sub(1)..]);
                let add =
                    |step: &_| sys::cuGraphAddKernelNode(&mut node, new.graph, before.as_ptr(), before.len(), step);
                stand_in.as_launch(gpu, add).doing(MAKING)?;
                new.nodes.push(node);
            }
            sys::cuGraphInstantiate_v2(&mut new.executable, new.graph, ptr::null_mut(), ptr::null_mut(), 0)
                .doing(MAKING)?;
        }
        Ok(new)
    }

    pub fn steps(&self) -> usize {
        self.nodes.len()
    }

    /// Earlier launches that are still queued keep their own steps.
    pub fn launch(&self, gpu: &Gpu, steps: &[Step], stream: &Stream) -> Result<()> {
        for (&node, step) in self.nodes.iter().zip(steps) {
            // SAFETY: the node is this graph's, and the driver copies the parameters.
            step.as_launch(gpu, |step| unsafe { sys::cuGraphExecKernelNodeSetParams(self.executable, node, step) })
                .doing("to update a graph")?;
        }
        // SAFETY: both handles are live.
        unsafe { sys::cuGraphLaunch(self.executable, stream.raw()) }.doing("to launch a graph")
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        // SAFETY: the driver refuses null handles, and frees a queued graph once it has run.
        unsafe {
            sys::cuGraphExecDestroy(self.executable);
            sys::cuGraphDestroy(self.graph);
        }
    }
}
