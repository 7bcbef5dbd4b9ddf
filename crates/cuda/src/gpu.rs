//! One card: its limits, its context and the loaded kernels. Every engine on the card shares them.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock, Weak};
use std::time::{Duration, Instant};

use cust::context::{Context, CurrentContext};
use cust::device::Device;
use cust::module::Module;
use cust::sys::{self, CUdevice_attribute as Attribute};
use ozyd_engine::EngineError;
use parking_lot::Mutex;

use crate::driver::{self, Doing};
use crate::host_memory::PinnedRing;
use crate::parking::Parked;
use crate::{Result, abi, timeout};

const PTX: &str = include_str!("../../../kernels/ozyd.ptx");
/// What the resident kernel declares for itself, rounded up.
const STATIC_SHARED_BYTES: usize = 2304;
/// Beyond this, a transform is better off in two steps than alone on a multiprocessor.
const MOST_SHARED_BYTES: usize = 96 << 10;

/// For the driver to start, and to compile the kernels on a slow host.
const FIRST_OPENING_LIMIT: Duration = Duration::from_secs(300);

/// How long that took. A later opening gets far less time, because running engines wait for it.
static FIRST_OPENING_TIME: OnceLock<Duration> = OnceLock::new();

/// What a card says of itself.
#[derive(Clone, Debug)]
pub struct Card {
    pub name: String,
    pub memory_bytes: usize,
    pub multiprocessors: usize,
    /// That a thread block can use.
    pub shared_bytes: usize,
    /// It shares the host's memory, so copies gain nothing.
    pub integrated: bool,
    /// It drives a display, and kills any kernel that runs for long.
    pub watchdog: bool,
    pub cooperative_launch: bool,
}

impl Card {
    /// Every card, in the order that `gpu = N` counts them, or why there is none.
    pub fn all() -> Result<Vec<Self>> {
        if !driver::is_installed() {
            return Err(EngineError("no NVIDIA driver is installed (libcuda.so.1 was not found)".into()));
        }
        // SAFETY: it takes no pointers.
        unsafe { sys::cuInit(0) }.doing("to start")?;
        Device::devices().doing("to list cards")?.map(|device| Self::of(device.doing("to list cards")?)).collect()
    }

    fn of(device: Device) -> Result<Self> {
        const WHAT: &str = "to describe itself";
        let ask = |attribute| {
            let mut value = 0;
            // SAFETY: `value` outlives the call.
            unsafe { sys::cuDeviceGetAttribute(&mut value, attribute, device.as_raw()) }
                .doing(WHAT)
                .map(|()| value as usize)
        };
        let shared = ask(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK)?
            .max(ask(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?);
        Ok(Self {
            name: device.name().doing(WHAT)?,
            memory_bytes: device.total_memory().doing(WHAT)?,
            multiprocessors: ask(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            shared_bytes: (shared - STATIC_SHARED_BYTES).min(MOST_SHARED_BYTES),
            integrated: ask(Attribute::CU_DEVICE_ATTRIBUTE_INTEGRATED)? != 0,
            watchdog: ask(Attribute::CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT)? != 0,
            cooperative_launch: ask(Attribute::CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH)? != 0,
        })
    }

    /// Whether a kernel may stay on the card, as `latency = "lowest"` needs.
    pub fn allows_resident_kernel(&self) -> Result<()> {
        let reason = match self {
            Self { watchdog: true, .. } => "drives a display, whose watchdog would kill the kernel",
            Self { cooperative_launch: false, .. } => "has no cooperative launch",
            _ => return Ok(()),
        };
        let fix = "use latency = \"normal\", or another card";
        Err(EngineError(format!("latency = \"lowest\" keeps a kernel on the GPU, but {} {reason}: {fix}", self.name)))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Kernel(pub sys::CUfunction);

// SAFETY: a function handle is valid on any thread whose context is current.
unsafe impl Send for Kernel {}
// SAFETY: as above, and it is never changed.
unsafe impl Sync for Kernel {}

pub struct Gpu {
    pub card: Card,
    pub(crate) kernels: Vec<Kernel>,
    pub(crate) resident: Kernel,
    pub(crate) pinned_rings: Mutex<Vec<Weak<PinnedRing>>>,
    /// See [`Parked::add_word`].
    pub(crate) parking: abi::Address,
    allocations: AtomicU64,
    /// Until it is dropped.
    loaded: Option<Loaded>,
}

impl Gpu {
    pub fn open(ordinal: u32) -> Result<Arc<Self>> {
        Self::open_as(ordinal, |_| ())
    }

    /// Opens a card as if `modest` had described it, to try the paths that smaller cards take.
    pub fn open_as(ordinal: u32, modest: fn(&mut Card)) -> Result<Arc<Self>> {
        timeout::on_thread(move || Self::load(ordinal, modest))?
    }

    fn load(ordinal: u32, modest: fn(&mut Card)) -> Result<Arc<Self>> {
        let (mut parked, started) = (Parked::now(), Instant::now());
        parked.allow(FIRST_OPENING_TIME.get().map_or(FIRST_OPENING_LIMIT, |&time| 2 * time));
        let cards = Card::all()?;
        let missing =
            || EngineError(format!("there is no GPU {ordinal}: this machine has {}, counted from 0", cards.len()));
        let mut card = cards.get(ordinal as usize).ok_or_else(missing)?.clone();
        modest(&mut card);
        let context = Device::get_device(ordinal).and_then(Context::new).doing("to open")?;
        let module =
            Module::from_ptx(PTX, &[]).doing("to load the kernels, which need a GTX 10 or later and driver 535")?;
        FIRST_OPENING_TIME.get_or_init(|| started.elapsed());
        let kernel = |name: &str| {
            let function = module.get_function(name).doing("to find a kernel")?.to_raw();
            let attribute = sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            // SAFETY: the function belongs to a loaded module.
            unsafe { sys::cuFuncSetAttribute(function, attribute, card.shared_bytes as i32) }
                .doing("to grant shared memory")?;
            Ok(Kernel(function))
        };
        Ok(Arc::new(Self {
            kernels: abi::KERNELS.into_iter().map(kernel).collect::<Result<_>>()?,
            resident: kernel("resident")?,
            card,
            pinned_rings: Mutex::default(),
            parking: parked.add_word()?,
            allocations: AtomicU64::new(0),
            loaded: Some(Loaded { module, context }),
        }))
    }

    /// How often memory has been taken from the driver or given back, on the device or pinned.
    pub fn allocations(&self) -> u64 {
        self.allocations.load(Ordering::Relaxed)
    }

    /// Device memory in use, by anyone.
    pub fn memory_in_use(&self) -> Result<usize> {
        self.enter()?;
        cust::memory::mem_get_info().map(|(free, total)| total - free).doing("to report its memory")
    }

    /// Directs this thread's calls to this card.
    pub(crate) fn enter(&self) -> Result<()> {
        let Loaded { context, .. } = self.loaded.as_ref().expect("it is not being dropped");
        CurrentContext::set_current(context).doing("to take a thread")
    }

    /// Takes or returns memory, for which the driver may wait for every kernel.
    pub(crate) fn manage_memory<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let _parked = self.park()?;
        work()
    }

    /// [`Self::manage_memory`], for as long as the result lives.
    pub(crate) fn park(&self) -> Result<Parked> {
        self.enter()?;
        self.allocations.fetch_add(1, Ordering::Relaxed);
        Ok(Parked::now())
    }

    /// [`Self::manage_memory`] for a destructor. Without a context there is nothing left to give back.
    pub(crate) fn release_memory(&self, work: impl FnOnce()) {
        if let Ok(_parked) = self.park() {
            work();
        }
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        let (loaded, word) = (self.loaded.take(), self.parking);
        timeout::on_thread(move || loaded.map(|loaded| loaded.unload(word))).ok();
    }
}

/// The kernels, and the context that they are in.
struct Loaded {
    module: Module,
    context: Context,
}

impl Loaded {
    fn unload(self, parking_word: abi::Address) {
        let mut parked = Parked::now();
        CurrentContext::set_current(&self.context).ok();
        parked.remove_word(parking_word);
        drop(self.module);
        drop(self.context);
    }
}
