//! Offloading where the host is the only device.

use cranelift_codegen::ir::InstBuilder;
use cranelift_codegen::ir::types::I64;
use forklift_codegen::Lowering;
use forklift_codegen::offload::{Device, Entries, Launch, Map, MapKind, Section};

use crate::code::Code;
use crate::harness::{Outcome, only};

#[test]
fn the_serial_lowering_runs_a_target_region_on_the_host_s_data() -> Outcome {
    only(&[Lowering::Serial]).expect([7, 1, 0], |omp, cells| {
        let (bytes, seven, device) = (omp.int(8), omp.int(7), Device::new());
        let first = Map::new(
            cells,
            Section::new(cells, bytes, MapKind::TO | MapKind::FROM),
        );
        let maps = [first.parameter(), Map::value(seven)];
        omp.enter_data(device, &maps[..1])?;
        let region = omp.begin_data(device.number(seven), &maps[..1])?;
        let on_device = region.addresses()[0];

        let kernel = Entries::default().kernel(omp.parts().1, "set")?;
        let on_host = omp.launch(Launch::new(device).kernel(kernel), &maps)?;
        omp.outline(on_host, |omp, body| {
            let [cells, seven] = body.capture_array()?;
            omp.limit_threads(seven)?;
            omp.set(cells, 0, seven);
            Ok(())
        })?;
        omp.set(on_device, 1, 1);

        omp.update_data(device, &maps[..1])?;
        omp.end_data(region)?;
        omp.exit_data(device, &maps[..1])?;
        let default = omp.default_device()?;
        let default = omp.ins().sextend(I64, default);
        omp.set(cells, 2, default);
        Ok(())
    })
}
