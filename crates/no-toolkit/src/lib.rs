//! `cust` calls this from its build script to find a toolkit and link `libcuda`. ozyd wants neither: it opens the
//! driver at run time, in `crates/cuda/src/driver.rs`.

pub fn include_cuda() {}
