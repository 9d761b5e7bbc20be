//! One open device: its memory, its mappings, and the images that are loaded on it.

use std::collections::HashMap;
use std::mem::offset_of;
use std::sync::Arc;

use forklift_abi::vulkan::builtin::{self, Devices, Pool};

use crate::error::{Error, Result};
use crate::gpu::{Adapter, Buffer, Compute, Memory, Pipeline, Queue};
use crate::image::{Image, Item};
use crate::table::{Lifetime, Mapping, Table};

const OUTPUT_SIZE: u32 = 8 << 20;
const HEAP_SIZE: u32 = 256 << 20;

pub struct Device {
    pub memory: Memory,
    pub table: Table,
    pub compute: Compute,
    /// Where a kernel reports a fault.
    pub status: Buffer,
    pub images: Vec<Loaded>,
    devices: Devices,
    /// The addresses of the runtime's own data, each made when a kernel first needs it.
    builtins: HashMap<String, u64>,
}

pub struct Loaded {
    pub image: Arc<Image>,
    /// Where its variables are.
    pub base: u64,
    /// By kernel and size of work-group.
    pub pipelines: HashMap<(Item, u32), Pipeline>,
}

impl Device {
    pub fn open(adapter: &'static Adapter, devices: Devices) -> Result<Self> {
        let queue = Queue::open(adapter)?;
        Ok(Self {
            compute: Compute::new(&queue)?,
            status: Buffer::shared(&queue, Memory::UNIT)?,
            memory: Memory::new(queue),
            table: Table::default(),
            images: Vec::new(),
            devices,
            builtins: HashMap::new(),
        })
    }

    /// Loads and unloads images until it has exactly these.
    pub fn keep_up_with(&mut self, images: &[Arc<Image>]) -> Result {
        let is_gone = |it: &mut Loaded| !images.iter().any(|image| Arc::ptr_eq(image, &it.image));
        for loaded in self.images.extract_if(.., is_gone) {
            for (host, _) in &loaded.image.variables {
                self.table.remove(host.start);
            }
            self.memory.free(loaded.base)?;
        }
        // Images are only ever added at the end.
        for image in &images[self.images.len()..] {
            let base = image.load(&mut self.memory)?;
            for (host, offset) in image.variables.iter().cloned() {
                (self.table).insert(Mapping::new(host, base + offset, Lifetime::Resident));
            }
            self.images.push(Loaded {
                image: Arc::clone(image),
                base,
                pipelines: HashMap::new(),
            });
        }
        Ok(())
    }

    /// Whether the program has mapped or allocated anything.
    pub fn holds_data(&self) -> bool {
        self.memory.pieces().count() > self.images.len() + self.builtins.len()
    }

    /// The address of data that no image defines.
    pub fn builtin(&mut self, name: &str) -> Result<u64> {
        if let Some(&address) = self.builtins.get(name) {
            return Ok(address);
        }
        let (header, more) = match name {
            builtin::OUTPUT => (vec![OUTPUT_SIZE, 0, 0, 0], OUTPUT_SIZE),
            builtin::HEAP => (vec![HEAP_SIZE, 0, 0, 0], HEAP_SIZE),
            builtin::DEVICES => (vec![self.devices.own, self.devices.count], 0),
            _ => return Err(Error::Undefined(name.to_owned())),
        };
        let header: Vec<u8> = header.into_iter().flat_map(u32::to_le_bytes).collect();
        let address = (self.memory).allocate(header.len() as u64 + u64::from(more), 0)?;
        self.memory.write(address, &header)?;
        self.builtins.insert(name.to_owned(), address);
        Ok(address)
    }

    pub fn read_pool(&mut self, address: u64) -> Result<Pool> {
        let mut fields = [[0; 4]; 4];
        self.memory.read(address, fields.as_flattened_mut())?;
        let [size, taken, in_use, refused] = fields.map(u32::from_le_bytes);
        Ok(Pool {
            size,
            taken,
            in_use,
            refused,
        })
    }

    pub fn empty_pool(&mut self, address: u64) -> Result {
        let start = offset_of!(Pool, taken);
        (self.memory).fill(address + start as u64, size_of::<Pool>() - start, 0)
    }
}
