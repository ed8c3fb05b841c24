//! What an image records of a kernel beside its signature.

/// What a parameter has to do with tiles.
#[derive(Clone, Copy)]
pub enum Role {
    /// Every lane sees the same through it.
    Uniform,
    /// Lanes can tell each other apart by it.
    Varying,
    /// It is uniform, and comes with a tensor map.
    Matrix,
    /// The output, of which each block has a tile with these rows and columns.
    Block(u32, u32),
}

/// Little-endian words, which the linker's `kernel/options` reads.
pub type Record = [u8; 32];

/// The lanes of a block whose tile has that many rows.
pub const fn tile_lanes(rows: u32) -> u32 {
    if rows == 64 { 128 } else { 256 }
}

pub struct Options<'a> {
    pub target: u32,
    pub max_lanes: Option<u64>,
    pub min_blocks: Option<u64>,
    pub cluster: Option<u64>,
    pub has_lane: bool,
    pub roles: &'a [Role],
}

/// Zero if the option is not given.
const fn within(option: Option<u64>, most: u64, advice: &str) -> u32 {
    match option {
        Some(number) if number == 0 || number > most => panic!("{}", advice),
        Some(number) => number as u32,
        None => 0,
    }
}

impl Options<'_> {
    pub const fn record(&self) -> Record {
        let mut lanes: u32 = within(self.max_lanes, 1024, "`max_lanes` must be from 1 to 1024");
        let blocks: u32 = within(self.min_blocks, 32, "`min_blocks` must be from 1 to 32");
        let cluster: u32 = within(self.cluster, 8, "`cluster` must be from 1 to 8");
        let (mut tile, mut maps, mut varies): ([u32; 2], u64, bool) = ([0; 2], 0, self.has_lane);
        let mut index: usize = 0;
        while index < self.roles.len() {
            match self.roles[index] {
                Role::Uniform => {}
                Role::Varying => varies = true,
                Role::Matrix => maps |= 1 << index,
                Role::Block(rows, columns) => {
                    assert!(tile[0] == 0, "a kernel takes one `Block` at most");
                    tile = [rows, columns];
                }
            }
            index += 1;
        }
        if tile[0] != 0 {
            assert!(
                !varies,
                "the lanes of a kernel with a `Block` act as one, so it takes no `Lane`, view, atomic or surface"
            );
            assert!(cluster == 0, "a kernel with a `Block` has no `cluster`");
            assert!(
                lanes == 0 || lanes == tile_lanes(tile[0]),
                "a `Block` of 64 rows has 128 lanes, and any other 256"
            );
            lanes = tile_lanes(tile[0]);
        }
        assert!(lanes != 0 || blocks == 0, "`min_blocks` needs `max_lanes`");
        assert!(
            lanes * blocks <= 2048,
            "a multiprocessor holds 2048 lanes, and `min_blocks` times `max_lanes` is more"
        );
        let (low, high): (u32, u32) = (maps as u32, (maps >> 32) as u32);
        let words: [u32; 8] = [
            self.target,
            lanes,
            cluster,
            tile[0],
            tile[1],
            blocks,
            low,
            high,
        ];
        // SAFETY: they have one size, and both sides are little-endian.
        unsafe { core::mem::transmute::<[u32; 8], Record>(words) }
    }
}
