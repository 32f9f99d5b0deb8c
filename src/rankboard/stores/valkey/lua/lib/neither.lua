-- Stands in for leagues.lua and teams.lua on a board that has neither, so that it does not pay
-- for defining their functions on every write.

local seat, unnamed, store_seated, follow_team, store_teams = false, false, false, false, false
