//! Drops the instructions that selection has made needless, and turns loads into memory operands.

use regalloc2::OperandKind::{Def, Use};
use rustc_hash::FxHashMap;

use super::machine::{Address, Arg, Exit, Function, Inst, Kind};

pub fn run(function: &mut Function) {
    let mut uses = vec![0_u32; function.register_count];
    // A definition comes before its uses, but for those that jumps make.
    for block in &function.blocks {
        let returned = match block.exit {
            Exit::Return(value) => Some(value),
            _ => None,
        };
        for register in block.passed.iter().chain(&returned) {
            uses[register.vreg()] += 1;
        }
    }
    for block in function.blocks.iter_mut().rev() {
        drop_unused(&mut block.insts, &mut uses);
    }
    for block in &mut function.blocks {
        fuse_loads(&mut block.insts, &uses);
    }
}

/// Also counts the uses that are left.
fn drop_unused(insts: &mut Vec<Inst>, uses: &mut [u32]) {
    let mut is_kept = true;
    insts.reverse();
    insts.retain(|inst| {
        is_kept = match inst.kind {
            Kind::Effect => true,
            Kind::Test => is_kept,
            _ => inst.registers(Def).any(|register| uses[register] > 0),
        };
        if is_kept {
            inst.registers(Use).for_each(|register| uses[register] += 1);
        }
        is_kept
    });
    insts.reverse();
}

struct Load {
    position: usize,
    address: Address,
    bytes: u32,
}

fn fuse_loads(insts: &mut Vec<Inst>, uses: &[u32]) {
    // Those with a single use, since the last store.
    let mut loads = FxHashMap::<_, Load>::default();
    let mut is_fused = vec![false; insts.len()];
    for (position, inst) in insts.iter_mut().enumerate() {
        if let (Kind::Commutes, [.., Arg::Use(a), Arg::Source(b)]) = (inst.kind, &mut inst.args[..])
            && loads.contains_key(&a.register)
            && !loads.contains_key(&b.register)
        {
            std::mem::swap(a, b);
        }
        for arg in &mut inst.args {
            if let Arg::Source(value) = *arg
                && let Some(load) = loads.get(&value.register)
                && value.ty.bytes() <= load.bytes
            {
                *arg = Arg::Memory(load.address);
                is_fused[load.position] = true;
            }
        }
        match (inst.kind, &inst.args[..]) {
            (Kind::Effect, _) => loads.clear(),
            (Kind::Move(bytes), &[Arg::Def(value), Arg::Memory(address)])
                if uses[value.register.vreg()] == 1 =>
            {
                let load = Load {
                    position,
                    address,
                    bytes,
                };
                loads.insert(value.register, load);
            }
            _ => {}
        }
    }
    let mut is_fused = is_fused.into_iter();
    insts.retain(|_| is_fused.next() == Some(false));
}
