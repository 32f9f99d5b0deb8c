-- An erasure takes several steps, and while it lasts the root has a token under this field.
-- No write for the player gets in until it has gone, and no step runs once it has. So a step that
-- comes late, or twice, cannot delete what was written after the erasure.
local function erasure_field(player)
  return 'erasing ' .. player
end
