//! What the engine needs to know of the program.

use crate::{
    findings::Flag,
    program::{CallGraph, ControlFlow},
};

pub struct ProgramView<'a> {
    pub site_count: usize,
    pub calls: &'a CallGraph,
    pub flow: &'a ControlFlow,
    pub flags: &'a [Flag],
}
