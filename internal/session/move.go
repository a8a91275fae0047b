package session

import "pcop/internal/llm"

// PlanMove describes a move from the leaf to a target. A request as the target
// means "ask this again": the leaf goes to the entry before it, and its text is
// returned for the editor.
func (s *Session) PlanMove(targetID string, options MoveOptions) (move *Move, newLeaf, editorText string, err error) {
	target := s.Entry(targetID)
	if target == nil {
		return nil, "", "", noEntry(targetID)
	}
	newLeaf = targetID
	if m := target.Message(); m != nil && (m.Role == llm.RoleUser || m.Role == llm.RoleCustom) {
		newLeaf, editorText = target.ParentID, m.Text()
	}
	oldLeaf := s.Leaf()
	from, to := s.BranchTo(oldLeaf), s.BranchTo(newLeaf)
	shared := 0
	for shared < min(len(from), len(to)) && from[shared] == to[shared] {
		shared++
	}
	move = &Move{TargetID: targetID, OldLeafID: nullable(oldLeaf), Left: append([]*Entry{}, from[shared:]...), MoveOptions: options}
	if shared > 0 {
		move.CommonAncestorID = &from[shared-1].ID
	}
	return move, newLeaf, editorText, nil
}

// Move takes the leaf to newLeaf, and records the summary, if there is one, of
// the branch that it leaves. fromHook says that an extension wrote that.
func (s *Session) Move(move *Move, newLeaf string, summary *Summary, fromHook bool) (*TreeMoved, error) {
	if err := s.SetLeaf(newLeaf); err != nil {
		return nil, err
	}
	moved, labelled := &TreeMoved{OldLeafID: move.OldLeafID}, move.TargetID
	if summary != nil {
		fields := Fields{FromID: "root", Summary: summary.Text, Details: summary.Details, Usage: summary.Usage, FromHook: &fromHook}
		if move.OldLeafID != nil {
			fields.FromID = *move.OldLeafID
		}
		entry, err := s.Append(TypeBranchSummary, fields)
		if err != nil {
			return nil, err
		}
		moved.SummaryEntry, moved.FromExtension, labelled = entry, fromHook, entry.ID
	}
	if move.Label != "" {
		if _, err := s.SetLabel(labelled, move.Label); err != nil {
			return nil, err
		}
	}
	moved.NewLeafID = nullable(s.Leaf())
	return moved, nil
}
