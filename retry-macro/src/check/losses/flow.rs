//! Which takes may have happened on the way to a step that can fail.
//!
//! The ways through the body form a graph, which a walk extends at its end. A branch only has to
//! remember a point of it, and a failure looks back only as far as the last one did.

/// A take, numbered in the order in which the walk met them.
#[derive(Clone, Copy, PartialEq)]
pub struct TakeId(pub usize);

/// A moment in an attempt. The default is one at which nothing is in hand.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Point(Option<usize>);

#[derive(Default)]
pub struct Flow {
    /// Where the walk is.
    pub here: Point,
    /// How many steps that can fail have been passed.
    pub failures: usize,
    nodes: Vec<Node>,
    takes: Vec<Fate>,
}

struct Node {
    junction: Junction,
    /// The latest failure that has looked back through this node.
    searched_by: Option<Exempt>,
}

#[derive(Clone, Copy)]
enum Junction {
    Took { take: TakeId, after: Point },
    Joined(Point, Point),
}

struct Fate {
    is_discarded: bool,
    /// The variable whose `is_ok()` it happens under.
    needs_ok: Option<String>,
    can_be_lost: bool,
}

/// The takes that a failure does no harm to.
#[derive(Clone, PartialEq)]
pub enum Exempt {
    Nothing,
    /// The failure is in a loop's next round, and to discard what has just been sent loses nothing.
    Discarded,
    /// The failure is this variable's, so what is taken only if that is `Ok` has not been.
    UnderOk(String),
}

impl Flow {
    pub fn take(&mut self, is_discarded: bool, needs_ok: Option<String>) -> TakeId {
        let take = TakeId(self.takes.len());
        self.takes.push(Fate { is_discarded, needs_ok, can_be_lost: false });
        self.hold(take);
        take
    }

    /// Goes on with the data of `take` in hand.
    pub fn hold(&mut self, take: TakeId) {
        self.add(Junction::Took { take, after: self.here });
    }

    /// Follows a branch on which `take`, the latest step, found nothing. Says whether it was that.
    pub fn undo(&mut self, take: Option<TakeId>) -> bool {
        let Point(Some(latest)) = self.here else { return false };
        match self.nodes[latest].junction {
            Junction::Took { take: latest, after } if Some(latest) == take => {
                self.here = after;
                true
            }
            _ => false,
        }
    }

    /// Merges in another way of getting here.
    pub fn join(&mut self, other: Point) {
        if self.here == Point::default() {
            self.here = other;
        } else if other != Point::default() && other != self.here {
            self.add(Junction::Joined(self.here, other));
        }
    }

    /// Ends the way that the walk was on, and returns where that was.
    pub fn leave(&mut self) -> Point {
        std::mem::take(&mut self.here)
    }

    /// The attempt can fail here, which loses all that is in hand.
    pub fn may_fail(&mut self, exempt: &Exempt) {
        self.failures += 1;
        // What is exempt from this failure stays in hand for the next.
        let mut pending = vec![if *exempt == Exempt::Nothing { self.leave() } else { self.here }];
        while let Some(point) = pending.pop() {
            let Point(Some(index)) = point else { continue };
            let node = &mut self.nodes[index];
            if node
                .searched_by
                .as_ref()
                .is_some_and(|last| last == exempt || *last == Exempt::Nothing)
            {
                continue;
            }
            node.searched_by = Some(exempt.clone());
            match node.junction {
                Junction::Joined(one, other) => pending.extend([one, other]),
                Junction::Took { take, after } => {
                    let fate = &mut self.takes[take.0];
                    fate.can_be_lost |= match exempt {
                        Exempt::Nothing => true,
                        Exempt::Discarded => !fate.is_discarded,
                        Exempt::UnderOk(variable) => fate.needs_ok.as_ref() != Some(variable),
                    };
                    pending.push(after);
                }
            }
        }
    }

    pub fn can_be_lost(&self, take: TakeId) -> bool {
        self.takes[take.0].can_be_lost
    }

    fn add(&mut self, junction: Junction) {
        self.here = Point(Some(self.nodes.len()));
        self.nodes.push(Node { junction, searched_by: None });
    }
}
