using System;
using System.Collections.Generic;
using System.Linq;
using System.Runtime.InteropServices;

namespace Kinesic.Core
{
    /// <summary>
    /// What a game asks of one character. Clips need no <see cref="Session"/>; everything else waits for one.
    /// </summary>
    public sealed class Character
    {
        const int PieceBytes = 1 << 16;
        const double RetryS = 2;

        /// <summary>
        /// The lines that the daemon has not ended, oldest first, those that were ended here included.
        /// </summary>
        readonly List<Line> lines = new List<Line>();
        readonly Queue<byte[]> unsent = new Queue<byte[]>();
        readonly Item unconfirmedDirection = new Item();
        Item reported;
        Session session;
        double waitedS;

        /// <summary>Why the daemon has no room for this character, or null.</summary>
        string refusal;

        /// <summary>Set from a refusal until the subscription is sent again.</summary>
        double? untilRetryS;

        public Player Player { get; } = new Player();

        /// <summary>Set this and the next three before the character is added to a session.</summary>
        public string Name { get; set; }

        public uint? Seed { get; set; }

        /// <summary>Play the daemon's idle lines between the others, instead of fading.</summary>
        public bool Idle { get; set; }

        /// <summary>False where someone else plays the voice.</summary>
        public bool Audio { get; set; } = true;

        public Character(string name)
        {
            Name = name;
            Player.Report = (line, positionS, paused) =>
            {
                if (IsOpen) Send(
                    new Item("clock") { ["line"] = line.Name, ["position_s"] = positionS, ["paused"] = paused });
            };
        }

        bool IsOpen => session != null && session.IsOpen;

        /// <summary>A silent line, from text with any [tags]. It waits its turn.</summary>
        public Line Say(string text) => Make(new Item("say") { ["text"] = text });

        /// <summary>A whole line, from interleaved samples of -1 to 1.</summary>
        public Line Say(ReadOnlySpan<float> samples, int sampleRate, int channels = 1, string text = null) =>
            Say(Pcm16(samples), sampleRate, channels, text);

        public Line Say(ReadOnlySpan<byte> pcm16, int sampleRate, int channels = 1, string text = null) =>
            Upload(WithFormat(new Item("say") { ["text"] = text }, sampleRate, channels), pcm16);

        /// <summary>A whole line, from the bytes of a WAV, FLAC, MP3 or Ogg file.</summary>
        public Line SayFile(ReadOnlySpan<byte> file, string text = null) =>
            Upload(new Item("say") { ["text"] = text }, file);

        /// <summary>
        /// A live line: push its audio, then close it. With <c>listening</c>, the voice is someone else's.
        /// </summary>
        public Line Speak(int sampleRate, int channels = 1, string text = null, bool listening = false) =>
            Make(WithFormat(new Item("speak") { ["text"] = text, ["listening"] = listening }, sampleRate, channels));

        /// <summary>Plays a baked clip now, in place of whatever was playing.</summary>
        public Line Play(Clip clip, string name)
        {
            Stop(atOnce: true);
            // The daemon then starts another idle line, which waits for the clip.
            foreach (Line idle in lines.FindAll(line => line.IsIdle && !line.HasEnded))
            {
                Send(new Item("interrupt") { ["line"] = idle.Name });
                Player.Cut(idle, EndReason.Interrupted, atOnce: true);
            }
            var played = new Line(this, name, clip);
            Player.Add(played);
            return played;
        }

        /// <summary>Ends the current line and all that are queued, without waiting for the daemon.</summary>
        public void Interrupt() => Stop(atOnce: false);

        public void Gesture(string name)
        {
            RetryNow();
            Send(new Item("gesture") { ["name"] = name });
        }

        /// <summary>Changes a field of the direction, such as "style", "intensity" or "busy_hand".</summary>
        public void Direct(string field, object value)
        {
            Item request = Direction(field, value);
            if (IsOpen) Send(request);
            else MessageWriter.Pack(request);  // A value that cannot be sent throws now, and not on connecting.
            unconfirmedDirection[field] = value;
        }

        internal void Push(Line line, ReadOnlySpan<byte> data)
        {
            for (int at = 0; at < data.Length && !line.HasEnded; at += PieceBytes)
            {
                var piece = new ArraySegment<byte>(data.Slice(at, Math.Min(PieceBytes, data.Length - at)).ToArray());
                Send(new Item("audio") { ["line"] = line.Name, ["data"] = piece });
            }
        }

        internal void Close(Line line) => Send(new Item("close") { ["line"] = line.Name });

        internal static ReadOnlySpan<byte> Pcm16(ReadOnlySpan<float> samples)
        {
            var pcm = new short[samples.Length];
            for (int i = 0; i < pcm.Length; i++)
                pcm[i] = float.IsNaN(samples[i]) ? (short)0 : (short)Math.Round(Math.Clamp(samples[i], -1, 1) * 32767);
            return MemoryMarshal.AsBytes<short>(pcm);
        }

        internal void Join(Session joined)
        {
            session = joined;
            if (IsOpen) Subscribe();
        }

        internal void Subscribe()
        {
            var item = new Item("character") { ["seed"] = Seed, ["idle"] = Idle };
            (item["audio"], item["clock"]) = (Audio, !Audio);
            if (reported != null)
                (item["seed"], item["direction"], item["restore"]) =
                    (reported.Value("seed"), reported.Value("direction"), true);
            Send(item);
            // Apart from the subscription, which a misspelt style would otherwise spoil.
            foreach (var field in unconfirmedDirection) Send(Direction(field.Key, field.Value));
            while (unsent.Count > 0) session.Send(unsent.Dequeue());
            (waitedS, untilRetryS) = (0, null);
        }

        /// <summary>Keeps asking a daemon that was full.</summary>
        internal void Retry(double elapsedS)
        {
            if ((untilRetryS -= elapsedS) <= 0) RetryNow();
        }

        internal void Leave()
        {
            if (IsOpen && untilRetryS == null)
            {
                // Newest first, or each would start as the one before it ended.
                foreach (Line line in Enumerable.Reverse(lines).Where(line => line.IsOurs))
                    Send(new Item("interrupt") { ["line"] = line.Name });
                Send(new Item("leave"));
            }
            session = null;
            Drop(EndReason.Interrupted);
        }

        internal void Lost(bool wasWelcomed) => Drop(wasWelcomed ? EndReason.Interrupted : EndReason.Failed);

        /// <summary>
        /// Gives up on requests that have waited too long, so that a conversation never hangs on them.
        /// </summary>
        internal void Wait(double elapsedS)
        {
            waitedS = unsent.Count > 0 ? waitedS + elapsedS : 0;
            if (unsent.Count == 0 || (waitedS < session.PatienceS && !session.IsRefused)) return;
            Player.RaiseError("connection", $"There is no connection to the daemon. {session.Problem}".TrimEnd());
            Drop(EndReason.Failed);
        }

        internal void Handle(Item item)
        {
            Line line = Find(item.Text("line"));
            switch (item.Type)
            {
                case "character":
                    (reported, refusal) = (item, null);
                    unconfirmedDirection.Clear();
                    break;
                case "error":
                    HandleError(item.Text("request"), item.Text("code"), item.Text("message"));
                    break;
                case "warning":
                    Player.RaiseWarning(item.Text("message"));
                    break;
                case "started" when item.Text("line") != null:
                    if (line == null) lines.Add(line = new Line(this, item.Text("line")));
                    if (line.HasEnded || line.IsOpened) break;
                    line.Open(item, session.FrameBones, Audio);
                    Player.Add(line);
                    break;
                case "ended" when line != null:
                    lines.Remove(line);
                    line.IsReleased = true;
                    if (item.Text("reason") == "finished" && line.IsOpened) line.IsComplete = true;
                    else Player.Cut(line, ReasonOf(item), atOnce: false, item.Number("played_s"));
                    break;
                default:
                    if (line != null && line.IsOpened && !line.HasEnded) line.Take(item);
                    break;
            }
        }

        void HandleError(string request, string code, string message)
        {
            if (request == "character" && code == "limit")
            {
                if (refusal == null) Player.RaiseError(code, message);
                (refusal, untilRetryS) = (message, RetryS);
            }
            else if (refusal == null || request == "character")
            {
                if (request == "direct") unconfirmedDirection.Clear();
                Player.RaiseError(code, message);
            }
            // The daemon says only that it does not know the character. The game needs the cause.
            else if (request == "say" || request == "speak" || request == "gesture") Player.RaiseError("limit", refusal);
        }

        void RetryNow()
        {
            if (IsOpen && untilRetryS != null) Subscribe();
        }

        static EndReason ReasonOf(Item ended) => ended.Text("reason") switch
        {
            "finished" => EndReason.Finished,
            "interrupted" => EndReason.Interrupted,
            _ => EndReason.Failed,
        };

        static Item WithFormat(Item item, int sampleRate, int channels)
        {
            (item["encoding"], item["sample_rate"], item["channels"]) = ("pcm16", sampleRate, channels);
            return item;
        }

        Line Find(string name)
        {
            foreach (Line line in lines)
                if (line.Name == name) return line;
            return null;
        }

        Line Make(Item request)
        {
            var line = new Line(this, Guid.NewGuid().ToString("N").Substring(0, 12))
            {
                IsOurs = true,
                TakesAudio = request.Type == "speak",
                Text = request.Text("text"),
            };
            request["line"] = line.Name;
            RetryNow();
            if (Send(request)) lines.Add(line);
            else Player.Cut(line, EndReason.Failed, atOnce: true);
            return line;
        }

        Line Upload(Item say, ReadOnlySpan<byte> audio)
        {
            say["audio_bytes"] = audio.Length;
            Line line = Make(say);
            Push(line, audio);
            return line;
        }

        void Stop(bool atOnce)
        {
            Line heard = Player.Current;
            bool isDaemons = heard != null && !heard.IsClip && !heard.IsIdle && !heard.IsReleased;
            foreach (Line line in Player.Lines.Union(lines).Where(line => !line.IsIdle).ToList())
                Player.Cut(line, EndReason.Interrupted, atOnce);
            if (IsOpen) Send(new Item("interrupt") { ["played_s"] = isDaemons ? heard.PlayedS : (double?)null });
            else Drop(EndReason.Interrupted);
        }

        /// <summary>Ends all that depends on the daemon.</summary>
        void Drop(EndReason reason)
        {
            foreach (Line line in lines)
            {
                line.IsReleased = true;
                Player.Cut(line, reason, atOnce: false);
            }
            lines.Clear();
            unsent.Clear();
        }

        static Item Direction(string field, object value) =>
            new Item("direct") { ["direction"] = new Item { [field] = value } };

        bool Send(Item item)
        {
            item["character"] = Name;
            byte[] packed = MessageWriter.Pack(item);
            if (!MessageWriter.Fits(packed))
            {
                Player.RaiseError("limit", "The text is longer than a message may be.");
                return false;
            }
            if (IsOpen) session.Send(packed);
            else unsent.Enqueue(packed);
            return true;
        }
    }
}
