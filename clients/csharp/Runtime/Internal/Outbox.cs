#nullable enable

using System;
using System.Collections.Concurrent;
using System.Collections.Generic;
using System.Linq;
using System.Threading.Tasks;
using Newtonsoft.Json.Linq;

namespace Rankboard
{
    /// <summary>
    /// Decides which stored scores to send, as whom, and when to try again. A score leaves the queue
    /// only with the server's verdict on it, or when it has waited for a week.
    /// </summary>
    internal sealed class Outbox
    {
        private const string Merge = "merge";
        private const int MostQueued = 100;
        private const long QueuedFor = 7 * 86_400_000L;
        private static readonly TimeSpan Rest = TimeSpan.FromMinutes(1);

        private readonly Api api;
        private readonly Identity identity;
        private readonly Guests guests;
        private readonly ScoreQueue queue;
        private readonly ClientOptions options;
        private readonly Turns turns = new();

        // The calls of SubmitAsync that have no answer yet, by the name of their score.
        private readonly ConcurrentDictionary<string, Waiter> waiters = new();

        // The scores that were held up alone, and perhaps the merge. Only a flush tries them again.
        private readonly HashSet<string> resting = new();
        private RankboardException? mergeRefusal;
        private bool hasMerged;
        private bool isMergePutOff;
        private int failures;
        private int drains;

        public Outbox(Api api, Identity identity, Guests guests, ScoreQueue queue, ClientOptions options)
        {
            (this.api, this.identity, this.guests, this.queue, this.options) = (api, identity, guests, queue, options);
        }

        private bool IsGuest => identity == guests;

        private long Now => options.Clock().ToUnixTimeMilliseconds();

        public async Task<Result> SubmitAsync(string board, JObject body, string key)
        {
            // A bad name is refused before anything is stored.
            _ = Api.BoardPath(board);
            var account = IsGuest ? null : await AccountAsync((string?)body["player"]);
            Waiter waiter;
            lock (Records.Gate)
            {
                waiter = new Waiter(queue.Add(board, body, key, account, Now));
                waiters[waiter.Score.Name] = waiter;
            }
            try
            {
                await turns.RunAsync(() => waiters.ContainsKey(waiter.Score.Name) ? DrainAsync() : Task.FromResult(0));
            }
            finally
            {
                waiters.TryRemove(waiter.Score.Name, out _);
            }
            return waiter.Result ?? throw waiter.Error!;
        }

        public Task<int> FlushAsync() => turns.RunAsync(() =>
        {
            resting.Clear();
            return DrainAsync();
        });

        /// <summary>It is async void so that a fault, such as the storage's, reaches the game's log.</summary>
        public async void FlushAfter(TimeSpan time)
        {
            var drainsBefore = drains;
            if (time > TimeSpan.Zero)
            {
                await api.PauseAsync(time, api.Closed);
            }
            else
            {
                await Task.Yield();
            }
            // A drain in the meantime has set its own timer.
            if (drains == drainsBefore && !api.Closed.IsCancellationRequested)
            {
                await FlushAsync();
            }
        }

        public async Task<bool> MergeGuestAsync()
        {
            var account = await AccountAsync(null);
            return await turns.RunAsync(async () =>
            {
                lock (Records.Gate)
                {
                    guests.Update(it => it.Into = account);
                    // Scores that were made before the device had a guest go straight to the account.
                    foreach (var score in queue.All().Where(it => it.Account is null && guests.Stored is null))
                    {
                        queue.Update(score.Name, it => it.Account = account);
                    }
                }
                (mergeRefusal, hasMerged, isMergePutOff) = (null, false, false);
                resting.Clear();
                await DrainAsync();
                return mergeRefusal is null ? guests.Stored?.Into != account : throw mergeRefusal;
            });
        }

        /// <summary>The token's player. Offline there may be no token, and only a named player to go by.</summary>
        private async Task<string> AccountAsync(string? named)
        {
            try
            {
                return (await identity.GetAsync()).Player ?? throw Identity.Nobody();
            }
            catch (RankboardException error) when (error.IsTransient && named != null)
            {
                return named;
            }
        }

        /// <summary>Sends all that this caller can, oldest first. Gives how many scores are left.</summary>
        private async Task<int> DrainAsync()
        {
            drains++;
            // If another client has sent a score that is awaited here, a repeat fetches its result.
            var scores = queue.All().Concat(waiters.Values.Select(it => it.Score))
                .GroupBy(it => it.Name, (_, same) => same.First())
                .OrderBy(it => it.Name, StringComparer.Ordinal)
                .ToList();
            TimeSpan? wait;
            try
            {
                if (!IsGuest)
                {
                    await MergeAsync(scores);
                }
                foreach (var score in scores.Where(it => (it.Account is null) == IsGuest))
                {
                    await SendAsync(score, null);
                }
                failures = 0;
                wait = resting.Count > 0 ? Rest : null;
            }
            catch (RankboardException error)
            {
                foreach (var name in waiters.Keys.OrderBy(it => it, StringComparer.Ordinal))
                {
                    Keep(name, error);
                }
                wait = error.IsTransient ? Api.Backoff(++failures, 1, error) : Rest;
            }
            if (wait != null)
            {
                FlushAfter(wait.Value);
            }
            return queue.All().Count;
        }

        /// <summary>Carries on with a merge into this account, if there is one.</summary>
        private async Task MergeAsync(List<QueuedScore> scores)
        {
            if (isMergePutOff
                || resting.Contains(Merge)
                || guests.Stored is not { Into: string account } guest
                || (await identity.GetAsync()).Player != account)
            {
                return;
            }
            // The guest sends their own scores first, since only they can repeat one without doubling it.
            foreach (var score in scores.Where(it => it.Account is null))
            {
                await SendAsync(score, guest);
            }
            // A score that is still held up needs the guest's token, and another merge once it has gone.
            bool HasGuestScores() => queue.All().Any(it => it.Account is null);
            if (hasMerged && HasGuestScores())
            {
                return;
            }
            try
            {
                var path = Api.Path("players", account, "merge");
                var body = Json.Object(("guest_token", guest.Token));
                var reply = await identity.SignedAsync(it => api.CallAsync(it.Token, "POST", path, null, body));
                hasMerged = reply["boards"] != null;
                lock (Records.Gate)
                {
                    if (hasMerged && !HasGuestScores())
                    {
                        guests.Forget();
                        return;
                    }
                }
                resting.Add(Merge);
            }
            catch (RankboardException error) when (error.Code is not ("unreachable" or "unauthorized"))
            {
                if (error.IsTransient || error.IsForeign)
                {
                    resting.Add(Merge);
                    return;
                }
                if (error.Code == "not_final")
                {
                    // A review may take days, and a player has only a few merges an hour.
                    isMergePutOff = true;
                    return;
                }
                // The guest stays on the device, for another try.
                guests.Update(it => it.Into = null);
                mergeRefusal = error;
            }
        }

        /// <summary>Settles a score, or passes over it. It throws if every score must wait.</summary>
        private async Task SendAsync(QueuedScore listed, Guest? merging)
        {
            waiters.TryGetValue(listed.Name, out var waiter);
            if ((queue.Get(listed.Name) ?? waiter?.Score) is not QueuedScore score || resting.Contains(score.Name))
            {
                return;
            }
            if (Now - score.PlayedAt > QueuedFor)
            {
                Settle(score, null, new RankboardException("expired", "the score waited too long"));
                return;
            }
            await (merging is null
                ? identity.SignedAsync(caller => SendAsCallerAsync(score, caller, isMerging: false), create: true)
                : SendAsCallerAsync(score, merging.Caller, isMerging: true));
        }

        private async Task SendAsCallerAsync(QueuedScore score, Caller caller, bool isMerging)
        {
            var isFormer = score.Account is null && (score.TriedAs ?? caller.Player) != caller.Player;
            if (isFormer)
            {
                caller = guests.Stored?.Former.Find(it => it.Player == score.TriedAs)?.Caller ?? default;
            }
            else if (caller.Token is null && IsGuest)
            {
                throw Guests.Refused();
            }
            var sender = new Sender(api, queue, score, Now);
            try
            {
                var isOurs = caller.Token != null && (score.Account ?? caller.Player) == caller.Player;
                if (isOurs && await sender.SendAsync(caller, !waiters.ContainsKey(score.Name)) is Result result)
                {
                    Settle(score, result, null);
                }
                else
                {
                    Keep(score.Name, Identity.Nobody());
                }
            }
            catch (RankboardException error)
            {
                // If the server answers other requests, something such as a firewall objects to this one.
                var isBlocked = error.IsForeign && (sender.ServerAnswered || !error.IsTransient);
                var isRefused = error.Code == "unauthorized";
                if (isBlocked || error.Code == "too_many_pending" || (isRefused && (isFormer || isMerging)))
                {
                    resting.Add(score.Name);
                    Keep(score.Name, error);
                }
                else if (isRefused || error.IsTransient)
                {
                    throw;
                }
                else
                {
                    Settle(score, null, error);
                }
            }
        }

        /// <summary>Forgets a score, and tells whoever awaits it, or else OnSettled.</summary>
        private void Settle(QueuedScore score, Result? result, RankboardException? error)
        {
            // Those that it has passed are marked first, in case the game is killed in between.
            foreach (var name in resting.Where(it => result != null && string.CompareOrdinal(it, score.Name) < 0))
            {
                queue.Update(name, it => it.IsOvertaken |= it.IsForSameEntryAs(score));
            }
            queue.Remove(score.Name);
            if (waiters.TryRemove(score.Name, out var waiter))
            {
                (waiter.Result, waiter.Error) = (result, error);
            }
            else
            {
                Announce(new Settled(score, result, error));
            }
        }

        /// <summary>Lets a SubmitAsync return, if one awaits this score, and keeps it if there is room.</summary>
        private void Keep(string name, RankboardException reason)
        {
            if (!waiters.TryRemove(name, out var waiter))
            {
                return;
            }
            var ahead = queue.All().TakeWhile(it => it.Name != name);
            if (ahead.Count(it => it.Account == waiter.Score.Account) >= MostQueued)
            {
                queue.Remove(name);
                waiter.Error = new RankboardException("queue_full", $"{MostQueued} scores are waiting already");
                return;
            }
            waiter.Result = Result.Only("queued");
            waiter.Result.Reason = reason;
        }

        /// <summary>It is async void so that the game's exception reaches its log, and not this queue.</summary>
        private async void Announce(Settled settled)
        {
            await Task.CompletedTask;
            options.OnSettled?.Invoke(settled);
        }

        private sealed class Waiter
        {
            public Waiter(QueuedScore score)
            {
                Score = score;
            }

            public QueuedScore Score { get; }

            public Result? Result { get; set; }

            public RankboardException? Error { get; set; }
        }
    }
}
