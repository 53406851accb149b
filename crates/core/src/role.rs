use crate::words::word_enum;

word_enum! {
    /// How a query relates to a source column, strongest first.
    Role {
        /// Its values flow into one output.
        Direct = "direct",
        /// It only steers one output.
        Indirect = "indirect",
        /// It decides which rows exist.
        Auxiliary = "auxiliary",
        /// The SQL names it to no effect, yet fails without it.
        Mentioned = "mentioned",
    }
}

word_enum! {
    /// OpenLineage's refinement of a role. The first three are direct, in order of how much they
    /// change a value.
    Subtype {
        Identity = "identity",
        Transformation = "transformation",
        Aggregation = "aggregation",
        Join = "join",
        GroupBy = "group_by",
        Filter = "filter",
        Sort = "sort",
        Window = "window",
        Conditional = "conditional",
        /// Our own: the Liquid of a field's `html`, label or link names it, and may show its value.
        Shown = "shown",
    }
}

word_enum! {
    /// What hides a value on every way that it takes into an output. The least is first.
    #[derive(Default)]
    Mask {
        #[default]
        Plain = "plain",
        /// Counted, summed or averaged. A maximum or a list gives values back, and so is plain.
        Aggregated = "aggregated",
        Hashed = "hashed",
    }
}
