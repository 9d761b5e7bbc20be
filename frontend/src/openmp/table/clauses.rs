//! The names of clauses, and what holds for a clause on whichever directive it appears.

words! {
    pub enum ClauseName {
        Absent = "absent",
        AcqRel = "acq_rel",
        Acquire = "acquire",
        AdjustArgs = "adjust_args",
        Affinity = "affinity",
        Align = "align",
        Aligned = "aligned",
        Allocate = "allocate",
        Allocator = "allocator",
        AppendArgs = "append_args",
        Apply = "apply",
        At = "at",
        AtomicDefaultMemOrder = "atomic_default_mem_order",
        Bind = "bind",
        Capture = "capture",
        Collapse = "collapse",
        Collector = "collector",
        Combiner = "combiner",
        Compare = "compare",
        Contains = "contains",
        Copyin = "copyin",
        Copyprivate = "copyprivate",
        Counts = "counts",
        Default = "default",
        Defaultmap = "defaultmap",
        Depend = "depend",
        Destroy = "destroy",
        Detach = "detach",
        Device = "device",
        DeviceType = "device_type",
        DistSchedule = "dist_schedule",
        Doacross = "doacross",
        DynamicAllocators = "dynamic_allocators",
        Enter = "enter",
        Exclusive = "exclusive",
        Fail = "fail",
        Filter = "filter",
        Final = "final",
        Firstprivate = "firstprivate",
        From = "from",
        Full = "full",
        Grainsize = "grainsize",
        GraphId = "graph_id",
        GraphReset = "graph_reset",
        HasDeviceAddr = "has_device_addr",
        Hint = "hint",
        Holds = "holds",
        If = "if",
        InReduction = "in_reduction",
        Inbranch = "inbranch",
        Inclusive = "inclusive",
        Indirect = "indirect",
        Induction = "induction",
        Inductor = "inductor",
        Init = "init",
        InitComplete = "init_complete",
        Initializer = "initializer",
        IsDevicePtr = "is_device_ptr",
        Lastprivate = "lastprivate",
        Linear = "linear",
        Link = "link",
        Local = "local",
        Looprange = "looprange",
        Map = "map",
        Match = "match",
        Memscope = "memscope",
        Mergeable = "mergeable",
        Message = "message",
        NoOpenmp = "no_openmp",
        NoOpenmpConstructs = "no_openmp_constructs",
        NoOpenmpRoutines = "no_openmp_routines",
        NoParallelism = "no_parallelism",
        Nocontext = "nocontext",
        Nogroup = "nogroup",
        Nontemporal = "nontemporal",
        Notinbranch = "notinbranch",
        Novariants = "novariants",
        Nowait = "nowait",
        NumTasks = "num_tasks",
        NumTeams = "num_teams",
        NumThreads = "num_threads",
        Order = "order",
        Ordered = "ordered",
        Otherwise = "otherwise",
        Partial = "partial",
        Permutation = "permutation",
        Priority = "priority",
        Private = "private",
        ProcBind = "proc_bind",
        Read = "read",
        Reduction = "reduction",
        Relaxed = "relaxed",
        Release = "release",
        Replayable = "replayable",
        ReverseOffload = "reverse_offload",
        Safelen = "safelen",
        Safesync = "safesync",
        Schedule = "schedule",
        SelfMaps = "self_maps",
        SeqCst = "seq_cst",
        Severity = "severity",
        Shared = "shared",
        Simd = "simd",
        Simdlen = "simdlen",
        Sizes = "sizes",
        TaskReduction = "task_reduction",
        ThreadLimit = "thread_limit",
        Threads = "threads",
        Threadset = "threadset",
        To = "to",
        Transparent = "transparent",
        UnifiedAddress = "unified_address",
        UnifiedSharedMemory = "unified_shared_memory",
        Uniform = "uniform",
        Untied = "untied",
        Update = "update",
        Use = "use",
        UseDeviceAddr = "use_device_addr",
        UseDevicePtr = "use_device_ptr",
        UsesAllocators = "uses_allocators",
        Weak = "weak",
        When = "when",
        Write = "write",
    }
}

impl ClauseName {
    /// Whether a directive may have it more than once. Any other may appear once for each leaf.
    pub fn is_repeatable(self) -> bool {
        use ClauseName::*;
        matches!(
            self,
            Absent
                | AdjustArgs
                | Affinity
                | Aligned
                | Allocate
                | Apply
                | Contains
                | Copyin
                | Copyprivate
                | Defaultmap
                | Depend
                | Destroy
                | Doacross
                | Enter
                | Firstprivate
                | From
                | HasDeviceAddr
                | Holds
                | Induction
                | InReduction
                | Init
                | IsDevicePtr
                | Lastprivate
                | Linear
                | Link
                | Local
                | Map
                | Nontemporal
                | Private
                | Reduction
                | Shared
                | TaskReduction
                | To
                | Uniform
                | Use
                | UseDeviceAddr
                | UseDevicePtr
                | UsesAllocators
                | When
        )
    }

    /// Whether it concerns a device, which makes it the business of the offloading module.
    pub fn is_for_device(self) -> bool {
        use ClauseName::*;
        matches!(
            self,
            Defaultmap
                | Device
                | From
                | HasDeviceAddr
                | IsDevicePtr
                | Map
                | To
                | UseDeviceAddr
                | UseDevicePtr
                | UsesAllocators
        )
    }

    /// Whether it gives each thread, task or SIMD lane its own copy of the variables it lists.
    pub fn privatises(self) -> bool {
        use ClauseName::*;
        matches!(
            self,
            Private | Firstprivate | Lastprivate | Linear | Reduction | InReduction | Induction
        )
    }
}
