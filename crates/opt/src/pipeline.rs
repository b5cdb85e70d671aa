//! The order of the passes, and what runs them.

use std::panic::{AssertUnwindSafe, catch_unwind};

use weftc_input::{Limits, nesting, stack};
use weftc_ir::{Error, Kernel, Result, Target, verify};

use crate::code::Code;
use crate::copy::{Copier, Pass};
use crate::emit::Emitter;
use crate::passes::*;
use crate::{Options, expand};

struct Step {
    name: &'static str,
    run: fn(&mut Unit) -> Result<()>,
    /// A back end cannot do without it.
    needed: bool,
}

const fn needed(name: &'static str, run: fn(&mut Unit) -> Result<()>) -> Step {
    Step { name, run, needed: true }
}

const fn optional(name: &'static str, run: fn(&mut Unit) -> Result<()>) -> Step {
    Step { name, run, needed: false }
}

/// A pass that finds nothing to do returns without copying the function.
const PIPELINE: &[Step] = &[
    needed("inline", inline::run),
    optional("promote", promote::constant_offsets),
    optional("pointers", pointers::run),
    needed("lower-generic", generic::run),
    // What is done before unrolling is done once, not in each copy.
    optional("if-convert", if_convert::run),
    optional("bit-loops", bit_loops::run),
    optional("hoist", hoist::run),
    optional("unroll", unroll::run),
    // Unrolling makes array indices constant.
    optional("promote", |unit| promote::small_arrays(expand::start_early(unit))),
    optional("if-convert", if_convert::run),
    needed("lower", expand::run),
    optional("fuse", fuse::run),
    // Address folding needs equal terms to be one value, and partial unrolling needs limits outside their loops.
    optional("share", share::run),
    optional("hoist", hoist::run),
    optional("unroll-partly", unroll_partly::run),
    optional("wide-addresses", wide_addresses::run),
    optional("addresses", addresses::run),
    optional("vectorize", vectorize::run),
    optional("pair", pair::run),
    optional("rotate", rotate::run),
    optional("hoist", hoist::run),
    optional("share", share::run),
    // Passes that merge accesses would not see through the guards.
    optional("guard", guard::run),
    needed("lower-subgroups", expand::subgroup::run),
];

/// The names that [`Options`] takes, in the order of each pass's first run.
pub fn pass_names() -> impl Iterator<Item = &'static str> {
    let is_first = |(index, step): &(usize, &Step)| PIPELINE[..*index].iter().all(|earlier| earlier.name != step.name);
    PIPELINE.iter().enumerate().filter(is_first).map(|(_, step)| step.name)
}

/// A kernel on its way through the passes.
pub struct Unit<'a> {
    /// Its functions are in `code` and `callees`.
    pub kernel: &'a mut Kernel,
    pub target: &'a Target,
    pub limits: &'a Limits,
    pub code: Code,
    /// The functions after the entry, until they are inlined.
    pub callees: Vec<Code>,
    /// Whether the emitter expands the ALU operations that the target lacks.
    pub lowered: bool,
}

impl Unit<'_> {
    /// Replaces the code by what `pass` makes of it, less dead code.
    pub fn rewrite(&mut self, pass: &mut impl Pass) -> Result<()> {
        let size = self.code.body.len();
        let mut out = Emitter::new(self.kernel, self.target, self.limits, self.lowered, size + size / 4 + 64);
        Copier::new(&self.code, &mut out).region(pass, 0);
        self.code = out.finish()?;
        dead_code::remove(&mut self.code);
        Ok(())
    }

    /// Lends the kernel with the current code as its entry function.
    pub fn with_kernel<T>(&mut self, look: impl FnOnce(&Kernel) -> T) -> T {
        std::mem::swap(self.kernel.entry_mut(), &mut self.code.function);
        let result = look(self.kernel);
        std::mem::swap(self.kernel.entry_mut(), &mut self.code.function);
        result
    }

    fn run_all(&mut self, options: &Options, after_pass: &mut Observer) -> Result<()> {
        for Step { name, run, needed } in PIPELINE {
            if !needed && (!options.optimize || options.disabled.iter().any(|disabled| disabled == name)) {
                continue;
            }
            let outcome = catch_unwind(AssertUnwindSafe(|| run(self)));
            outcome.map_err(|panic| Error::internal(format!("in pass `{name}`: {}", stack::panic_text(&*panic))))??;
            self.with_kernel(|kernel| after_pass(name, kernel));
            if options.verify {
                self.with_kernel(verify).map_err(|error| Error::internal(format!("after pass `{name}`: {error}")))?;
            }
        }
        Ok(())
    }
}

/// Takes the name of a pass, and the kernel after it.
type Observer<'a> = dyn FnMut(&'static str, &Kernel) + Send + 'a;

/// Turns a verified kernel into one function of operations that `target` has. After an error the kernel is unusable.
pub fn optimize(kernel: &mut Kernel, target: &Target, options: &Options) -> Result<()> {
    optimize_observed(kernel, target, options, &mut |_, _| {})
}

/// Like [`optimize`], with a look at the kernel after each pass.
pub fn optimize_observed(
    kernel: &mut Kernel,
    target: &Target,
    options: &Options,
    after_pass: &mut Observer,
) -> Result<()> {
    expand::check_matrix_ops(kernel, target)?;
    clusters::run(kernel, target);
    let depth = nesting(kernel);
    let mut functions = std::mem::take(&mut kernel.functions).into_iter().map(|(_, body)| Code::new(body, Vec::new()));
    let code = functions.next().ok_or_else(|| Error::invalid("the kernel has no entry function"))?;
    kernel.functions.push(Default::default());
    let mut unit = Unit { kernel, target, limits: &options.limits, code, callees: functions.collect(), lowered: false };
    // Passes recurse once for each level of nesting.
    stack::with_room(depth, || unit.run_all(options, after_pass))?;
    *unit.kernel.entry_mut() = unit.code.function;
    Ok(())
}
